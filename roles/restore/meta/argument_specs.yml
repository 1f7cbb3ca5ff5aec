---
argument_specs:
  main:
    short_description: Put hosts back in service
    description: Lifts one owner's cordons, starts the VMs that a drain stopped, and returns those that it moved.
    author: Berth contributors
    options:
      berth_hosts:
        description: The hosts' names, as the provider knows them.
        type: list
        elements: str
        required: true
      berth_owner:
        description: Whose cordon to lift.
        type: str
        default: manual
      berth_allow:
        description: Consents beyond those that the drain had, which still hold.
        type: list
        elements: str
        default: []
      berth_return_vms:
        description: With V(false), moved VMs stay where they are for good.
        type: bool
        default: true
      berth_before_move:
        description: A task file to run before each VM is moved or started. It sees C(berth_vm) and C(berth_host).
        type: str
        default: ""
      berth_after_move:
        description: A task file to run after each VM is moved or started. It sees C(berth_vm) and C(berth_host).
        type: str
        default: ""
      berth_after_restore:
        description: A task file to run once for each host that came back. It sees C(berth_host).
        type: str
        default: ""
      berth_ha_maintenance:
        description: First switch off Proxmox's HA maintenance mode, unless another owner's cordon remains.
        type: bool
        default: false
      berth_ha_delegate:
        description: The host to run C(ha-manager) on. When empty, it is the node itself, under its name in the inventory.
        type: str
        default: ""
      berth_ha_become:
        description: Whether to run C(ha-manager) with C(become).
        type: bool
        default: false
      # Not no_log: validation prints no values, and ansible-core 2.22 would mask the provider's and the nodes' names too.
      berth_connection:
        description: The modules' connection options, such as C(provider), C(api_url) and C(api_token). The environment may supply them.
        type: raw
        default: {}
      berth_policy:
        description: The site's policy, as the modules' option C(policy).
        type: raw
        default: {}
      berth_concurrency:
        description: The most steps that run at once.
        type: int
        default: 4
      berth_wait_timeout:
        description: Seconds to wait for any one operation.
        type: int
        default: 3600
      berth_lease_wait:
        description: Seconds to wait for another run on the same site to finish.
        type: int
        default: 600
      berth_plan:
        description: A plan that a run in check mode published, as a dictionary or as JSON or YAML text. An empty value means none.
        type: raw
      berth_stale_plan:
        description: What to do when O(berth_plan) no longer holds.
        type: str
        choices: [fail, replan]
        default: fail
