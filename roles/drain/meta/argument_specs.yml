---
argument_specs:
  main:
    short_description: Empty hosts for maintenance
    description: Shows a plan, cordons the hosts and moves their VMs off. A drain that cannot finish runs no hook and changes nothing.
    author: Berth contributors
    options:
      berth_hosts:
        description: The hosts' names, as the provider knows them.
        type: list
        elements: str
        required: true
      berth_allow:
        description: Consents, out of V(restart), V(colocate), V(shutdown), V(replace), V(erase_local_disks) and V(lose_quorum).
        type: list
        elements: str
        default: []
      berth_replacements:
        description:
          - The VMs that V(replace) may rebuild, as the option C(vms) of M(berth.placement.vm). B(Their disks are lost.)
          - The default is C(berth_vms) if O(berth_allow) has V(replace). Otherwise there are none, and C(berth_vms) is not read.
        type: raw
      berth_owner:
        description: Whose cordon this is. A restore lifts only its owner's.
        type: str
        default: manual
      berth_reason:
        description: A note that is stored with the cordon.
        type: str
        default: ""
      berth_all_or_nothing:
        description: Fail and change nothing if any VM is blocked.
        type: bool
        default: true
      berth_make_room:
        description: Move other VMs, without downtime, where the drained ones do not fit as things are.
        type: bool
        default: true
      berth_tags:
        description: Tags for the hosts that are added and the VMs that are rebuilt, as a list or a dictionary.
        type: raw
        default: {}
      berth_host_offers:
        description: The hosts that may be added when VMs do not fit, as the option C(host_offers) of M(berth.placement.host_maintenance).
        type: list
        elements: dict
        default: []
      berth_release_hosts:
        description: Release the drained hosts that Berth allocated and that end empty. There is no way back to them.
        type: bool
        default: false
      berth_before_drain:
        description: A task file to run once for each host before anything changes. It sees C(berth_host).
        type: str
        default: ""
      berth_before_move:
        description: A task file to run before each VM is moved, stopped or replaced. It sees C(berth_vm) and C(berth_host).
        type: str
        default: ""
      berth_after_move:
        description:
          - A task file to run after each VM is moved or stopped. It sees C(berth_vm) and C(berth_host).
          - For a VM that is replaced it is the readiness check, and sees the new VM in C(berth_vm.replacement).
            The old VM is deleted only if it passes.
        type: str
        default: ""
      berth_ha_maintenance:
        description: After Berth's own moves, switch on Proxmox's HA maintenance mode and wait for HA to move its guests.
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
