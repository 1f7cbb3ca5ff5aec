---
argument_specs:
  main:
    short_description: Drain, maintain and restore hosts, one wave at a time
    description:
      - For each wave, waits for health, drains, runs your tasks, waits until the hosts are back and healthy, and restores.
      - It stops at the first failure and leaves that wave drained. A rerun starts there.
    author: Berth contributors
    options:
      berth_upgrade:
        description:
          - Upgrade each host's packages with apt, and reboot it if it needs that. A host with nothing to do is not drained.
          - The inventory must list the hosts, with a login that is root or may become root.
        type: bool
        default: false
      berth_maintenance_tasks:
        description: A task file to run for each drained host. It sees C(berth_host). A real run needs this or O(berth_upgrade).
        type: str
        default: ""
      berth_done_check:
        description: A task file to run for each C(berth_host) at the start. If it sets the fact C(berth_host_done) to true, the host is skipped.
        type: str
        default: ""
      berth_hosts:
        description:
          - The hosts' names. Unset or as empty text, all that are online and that Berth may use. An empty list means none.
          - The hosts that O(berth_owner) has cordoned always count, and come first.
        type: list
        elements: str
      berth_max_hosts:
        description: The most hosts in a wave.
        type: int
        default: 1
      berth_owner:
        description: Whose cordons these are, and whose hold on C(noout).
        type: str
        default: rolling
      berth_stable_for:
        description: Seconds for which the hosts and Ceph must stay healthy after your tasks.
        type: int
        default: 30
      berth_expect_reboot:
        description: A host is back only once it has booted since your tasks began. For Proxmox only.
        type: bool
        default: false
      berth_resume_wait:
        description: Seconds that a rerun gives the hosts that it left drained to come online, before it goes on regardless.
        type: int
        default: 600
      berth_ceph_noout:
        description:
          - Whether Ceph's C(noout) flag is set while your tasks run.
          - With V(auto) it is, if the login may set it. With V(true) a login that may not is an error.
        type: raw
        default: auto
      berth_ceph_ignore_warnings:
        description: The names of Ceph's health checks that may be raised besides the harmless ones, such as V(OSD_NEARFULL).
        type: list
        elements: str
        default: []
      berth_allow:
        description: Consents, as for the role C(drain).
        type: list
        elements: str
        default: []
      berth_make_room:
        description: Whether a drain may move other VMs to make room.
        type: bool
        default: true
      berth_reason:
        description: A note that is stored with each cordon.
        type: str
        default: ""
      berth_return_vms:
        description: With V(false), moved VMs stay where they are for good.
        type: bool
        default: true
      berth_before_drain:
        description: A task file to run for each C(berth_host) before it is drained.
        type: str
        default: ""
      berth_before_move:
        description: A task file to run before each C(berth_vm) leaves or returns.
        type: str
        default: ""
      berth_after_move:
        description: A task file to run after each C(berth_vm) has left or returned.
        type: str
        default: ""
      berth_after_restore:
        description: A task file to run for each C(berth_host) that came back.
        type: str
        default: ""
      berth_ha_maintenance:
        description: Switch Proxmox's HA maintenance mode on for each wave, and off after it.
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
