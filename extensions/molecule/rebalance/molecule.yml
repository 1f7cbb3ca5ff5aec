---
# The settings are in .config/molecule/config.yml.
scenario:
  name: rebalance
  test_sequence: [create, converge, idempotence, verify, destroy]
