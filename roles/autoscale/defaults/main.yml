---
# The variables that every role takes have their defaults in the role `common`.
berth_autoscale_vms: []
berth_window: 1h
berth_shrink_window: 7d
berth_metrics: {}
berth_allow: []
berth_host_offers: []
berth_all_or_nothing: false
