---
argument_specs:
  main:
    short_description: Move VMs to even out load, repair rules or empty hosts
    description: "Shows a plan, and moves the VMs that have the rule C(move: auto)."
    author: Berth contributors
    options:
      berth_goal:
        description: V(balance) evens out load, V(rules) repairs broken rules, and V(pack) empties hosts.
        type: str
        choices: [rules, balance, pack]
        default: balance
      berth_max_moves:
        description: The most VMs to move. An empty value means no limit.
        type: raw
      berth_watermark:
        description: For O(berth_goal=balance), a share such as V(0.85) or V(85%). Only hosts above it are relieved.
        type: raw
      berth_min_gain:
        description: For O(berth_goal=balance), how much less loaded a VM's new host must be than its old one, as a share.
        type: raw
        default: 0.05
      berth_basis:
        description: What O(berth_goal=balance) goes by. V(auto) is measured load where there are figures.
        type: str
        choices: [auto, measured, allocated]
        default: auto
      berth_window:
        description: How much of the provider's history counts, such as V(90m), V(6h) or V(1d).
        type: str
        default: 1h
      berth_metrics:
        description: By VM name, its C(load), C(memory_used) and C(pressure). They take the place of the history.
        type: raw
        default: {}
      berth_must_move:
        description: The names or ids of VMs to move whether or not that helps, as a migration drill.
        type: list
        elements: str
        default: []
      berth_allow:
        description: Consents. V(restart), V(erase_local_disks) and V(lose_quorum) count here.
        type: list
        elements: str
        default: []
      berth_release_hosts:
        description: For O(berth_goal=pack), release the hosts that it empties, if Berth allocated them.
        type: bool
        default: false
      berth_before_move:
        description: A task file to run before each VM is moved. It sees C(berth_vm) and C(berth_host).
        type: str
        default: ""
      berth_after_move:
        description: A task file to run after each VM is moved. It sees C(berth_vm) and C(berth_host).
        type: str
        default: ""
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
