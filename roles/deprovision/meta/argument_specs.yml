---
argument_specs:
  main:
    short_description: Delete VMs that Berth made or adopted
    description: Stops and deletes the VMs that O(berth_delete) names.
    author: Berth contributors
    options:
      berth_delete:
        description:
          - The names of the entries of O(berth_vms), or of the VMs, to delete. V(all) means every entry.
          - "An item may also be an entry itself, such as V({id: '105'}) for a VM that Berth neither made nor adopted."
          - Without it the role lists the entries and fails.
        type: raw
      berth_vms:
        description: The entries that O(berth_delete) may name, as the role C(provision) takes them. It deletes nothing by itself.
        type: raw
      berth_allow:
        description: V(lose_quorum) permits deleting so many members of a control plane that the rest lose their majority.
        type: list
        elements: str
        default: []
      berth_release_hosts:
        description: Also release the hosts of standing pools that these VMs leave empty, and the empty hosts of O(berth_host_pools).
        type: bool
        default: false
      berth_host_pools:
        description: The standing pools, as they were provisioned. Only their names are used, and only with O(berth_release_hosts).
        type: list
        elements: dict
        default: []
        options:
          name:
            description: The pool's name.
            type: str
            required: true
          count:
            description: How many hosts it has. Without it a pool keeps its size, and a new one gets one host.
            type: int
          zone:
            description: Their zone.
            type: str
          instance_type:
            description: The one type that they run.
            type: str
          instance_family:
            description: The family whose sizes they run side by side.
            type: str
          tags:
            description: Their tags.
            type: raw
          auto_placement:
            description: Whether launches that name no host may land on them.
            type: bool
          host_recovery:
            description: Whether instances restart on a replacement when a host fails.
            type: bool
          host_maintenance:
            description: Whether instances move to a replacement when a host degrades.
            type: bool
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
