---
# The roles that only read. The other settings are in .config/molecule/config.yml.
scenario:
  name: reading
  test_sequence: [create, converge, idempotence, verify, destroy]
