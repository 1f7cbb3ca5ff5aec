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
  env:
    NO_PROXY: 127.0.0.1
    no_proxy: 127.0.0.1
    # The scenarios give an address and a token. These would still reach the modules from the caller.
    PROXMOX_API_TIMEOUT: ""
    PROXMOX_CA_PATH: ""
    PROXMOX_PORT: ""
    PROXMOX_VALIDATE_CERTS: ""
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
