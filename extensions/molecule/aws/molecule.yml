---
# Every role in one scenario, since starting and ending one takes as long as two roles do.
# The other settings are in .config/molecule/config.yml.
scenario:
  name: aws
ansible:
  env:
    LAB_PROVIDER: aws
    LAB_SITE: empty
