---
# berth_delete and berth_vms have no default. The variables that every role takes have theirs in the role `common`.
berth_allow: []
berth_release_hosts: false
berth_host_pools: []
