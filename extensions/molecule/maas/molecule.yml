---
# Every role in one scenario, since starting and ending one takes as long as two roles do.
# The other settings are in .config/molecule/config.yml.
scenario:
  name: maas
ansible:
  env:
    LAB_PROVIDER: maas
    LAB_SITE: busy
