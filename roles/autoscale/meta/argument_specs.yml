---
argument_specs:
  main:
    short_description: Resize VMs within their bounds
    description: Brings the VMs that have opted in to their right sizes, and moves VMs or adds hosts where they lack room.
    author: Berth contributors
    options:
      berth_autoscale_vms:
        description: The names or ids of the VMs to resize. When empty, all that have opted in.
        type: list
        elements: str
        default: []
      berth_window:
        description: How much of the provider's history counts for growth, such as V(90m), V(6h) or V(1d).
        type: str
        default: 1h
      berth_shrink_window:
        description: How far back a shrink looks, from V(5m) to V(30d). A VM with less history shrinks only on O(berth_metrics).
        type: str
        default: 7d
      berth_metrics:
        description: By VM name, its C(load) and C(memory_used), each a figure or a list. They take the place of the history.
        type: raw
        default: {}
      berth_allow:
        description: Consents. V(restart) permits a restart for a size that cannot be had live.
        type: list
        elements: str
        default: []
      berth_host_offers:
        description: The hosts that may be added when growth does not fit, as the module's option C(host_offers).
        type: list
        elements: dict
        default: []
      berth_all_or_nothing:
        description: Fail and change nothing unless every VM can have its right size.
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
