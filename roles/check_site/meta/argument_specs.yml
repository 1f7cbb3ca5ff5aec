---
argument_specs:
  main:
    short_description: Tell whether a site and its login are fit for Berth
    description: Checks the login, its privileges, the version and the templates, and shows what Berth sees. It only reads.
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
