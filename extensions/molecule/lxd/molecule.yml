---
# The life cycle on a cluster of the real daemon. It needs root, so `make lxd-check` runs it, and `make test` does not.
# The other settings are in .config/molecule/config.yml.
scenario:
  name: lxd
  test_sequence: [create, prepare, converge, idempotence, verify, side_effect, destroy]
ansible:
  env:
    LAB_PROVIDER: lxd
    LAB_SITE: real
