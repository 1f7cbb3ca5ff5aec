---
argument_specs:
  main:
    short_description: Draw a site, before and after a plan, as one HTML page
    description:
      - Draws O(berth_plan) if there is one, or else a drain of O(berth_hosts) if there are any, or else the site as it is.
      - It only reads the site, and writes the page in check mode too.
      - A drain is planned with the variables of the role C(drain), such as C(berth_allow). New VMs get their sizes from C(berth_vms).
    author: Berth contributors
    options:
      berth_report_path:
        description: The file to write. A relative path starts where Ansible was started.
        type: str
        default: berth-report.html
      berth_report_title:
        description: The page's heading. When empty, it says what the plan is for.
        type: str
        default: ""
      berth_hosts:
        description: Without O(berth_plan), the hosts to plan a drain for.
        type: list
        elements: str
      berth_allow:
        description: The consents for that drain, as in the role C(drain).
        type: list
        elements: str
      berth_window:
        description: How much of the provider's history is drawn as each host's load. Without it, the last hour.
        type: str
      berth_metrics:
        description: Figures from your own monitoring to draw, by VM name, as in the role C(rebalance).
        type: raw
      berth_plan:
        description: A plan that a run in check mode published, as a dictionary or as JSON or YAML text. An empty value means none.
        type: raw
      # Not no_log: validation prints no values, and ansible-core 2.22 would mask the provider's and the nodes' names too.
      berth_connection:
        description: The modules' connection options, such as C(provider), C(api_url) and C(api_token). The environment may supply them.
        type: raw
        default: {}
      berth_policy:
        description: The site's policy, as the modules' option C(policy).
        type: raw
        default: {}
