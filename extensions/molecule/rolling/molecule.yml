---
# The settings are in .config/molecule/config.yml.
scenario:
  name: rolling
