---
argument_specs:
  main:
    short_description: Keep Berth from putting VMs on hosts
    description: Cordons hosts, and moves nothing. The role C(restore) lifts the cordon.
    author: Berth contributors
    options:
      berth_hosts:
        description: The hosts' names, as the provider knows them.
        type: list
        elements: str
        required: true
      berth_owner:
        description: Whose cordon this is. Only a restore with the same owner lifts it.
        type: str
        default: manual
      berth_reason:
        description: A note that is stored with the cordon.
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
