---
# berth_vms has no default. The variables that every role takes have theirs in the role `common`.
berth_all_or_nothing: true
berth_control_planes: {}
berth_group: berth_provisioned
berth_tags: {}
berth_host_offers: []
berth_host_pools: []
