---
# The variables that every role takes have their defaults in the role `common`.
berth_delete: null
berth_vms: null
berth_allow: []
berth_release_hosts: false
berth_host_pools: []
