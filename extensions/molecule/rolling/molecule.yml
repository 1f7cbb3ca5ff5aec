---
# The settings are in .config/molecule/config.yml.
scenario:
  name: rolling
  test_sequence: [create, converge, idempotence, verify, destroy]
