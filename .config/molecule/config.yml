---
# What every scenario in extensions/molecule/ shares.
prerun: false
dependency:
  enabled: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/../shared/inventory
  cfg:
    defaults:
      callback_result_format: yaml
      localhost_warning: false
    connection:
      pipelining: true
  env:
    # The lab that create starts: a key of `labs` in shared/inventory, and one of its sites. A scenario may set others.
    LAB_PROVIDER: proxmox
    LAB_SITE: ceph
    # ansible-core 2.19 imports something that cryptography has deprecated, and says so on every start.
    PYTHONWARNINGS: ignore:DSA is deprecated
    NO_PROXY: 127.0.0.1
    no_proxy: 127.0.0.1
    # The scenarios give an address and a token. These would still reach the modules from the caller.
    PROXMOX_API_TIMEOUT: ""
    PROXMOX_CA_PATH: ""
    PROXMOX_PORT: ""
    PROXMOX_VALIDATE_CERTS: ""
    MAAS_API_KEY: ""
    MAAS_API_URL: ""
    MAAS_CUSTOMER_KEY: ""
    MAAS_HOST: ""
    MAAS_TOKEN_KEY: ""
    MAAS_TOKEN_SECRET: ""
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence:
    - create
    - prepare
    - converge
    - idempotence
    - verify
    - destroy
