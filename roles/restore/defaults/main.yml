---
# berth_hosts has no default. The variables that every role takes have theirs in the role `common`.
berth_allow: []
berth_owner: manual
berth_return_vms: true
berth_before_move: ""
berth_after_move: ""
berth_after_restore: ""
berth_ha_maintenance: false
berth_ha_delegate: ""
berth_ha_become: false
