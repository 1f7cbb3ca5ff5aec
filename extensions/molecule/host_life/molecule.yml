---
# The roles forget, cordon, adopt and status. The other settings are in .config/molecule/config.yml.
scenario:
  name: host_life
