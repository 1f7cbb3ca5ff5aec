---
# The settings are in .config/molecule/config.yml.
scenario:
  name: autoscale
  test_sequence: [create, converge, idempotence, verify, destroy]
