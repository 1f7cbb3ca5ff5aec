---
# The settings are in .config/molecule/config.yml.
scenario:
  name: provision
  test_sequence: [create, converge, idempotence, verify, destroy]
