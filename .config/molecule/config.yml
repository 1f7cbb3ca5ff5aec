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
    # Whatever loads boto3 gets dummy keys and, unless a task names the lab, a port on which nothing can listen.
    AWS_ACCESS_KEY_ID: lab-access-key
    AWS_SECRET_ACCESS_KEY: lab-secret-key
    AWS_EC2_METADATA_DISABLED: "true"
    AWS_URL: http://127.0.0.1:0
    AWS_ENDPOINT_URL: http://127.0.0.1:0
    AWS_ENDPOINT_URL_EC2: http://127.0.0.1:0
    AWS_ENDPOINT_URL_SSM: http://127.0.0.1:0
    AWS_ENDPOINT_URL_STS: http://127.0.0.1:0
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "false"
    AWS_USE_DUALSTACK_ENDPOINT: "false"
    AWS_USE_FIPS_ENDPOINT: "false"
    AWS_REGION: us-east-1
    AWS_DEFAULT_REGION: us-east-1
    AWS_ACCESS_KEY: ""
    AWS_SECRET_KEY: ""
    AWS_SECURITY_TOKEN: ""
    AWS_SESSION_TOKEN: ""
    AWS_CA_BUNDLE: ""
    AWS_SHARED_CREDENTIALS_FILE: /dev/null
    BOTO_CONFIG: /dev/null
    # A variable cannot be unset here, and boto3 takes an empty profile for a missing one. So there is one, with nothing in it.
    AWS_CONFIG_FILE: ${MOLECULE_SCENARIO_DIRECTORY}/../shared/aws_config
    AWS_PROFILE: lab
    AWS_DEFAULT_PROFILE: lab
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
