---
argument_specs:
  main:
    short_description: Show what is out of service, unfinished or left over
    description: Lists cordons, VMs away from home, unfinished work, leftovers, and empty hosts that are billed. It only reads.
    author: Berth contributors
    options:
      # Not no_log: validation prints no values, and ansible-core 2.22 would mask the provider's and the nodes' names too.
      berth_connection:
        description: The modules' connection options, such as C(provider), C(api_url) and C(api_token). The environment may supply them.
        type: raw
        default: {}
      berth_policy:
        description: The site's policy, as the modules' option C(policy).
        type: raw
        default: {}
