---
# The other settings are in .config/molecule/config.yml.
scenario:
  name: awx
  test_sequence: [create, converge, idempotence, verify, destroy]
ansible:
  env:
    LAB_PROVIDER: awx
    LAB_SITE: empty
