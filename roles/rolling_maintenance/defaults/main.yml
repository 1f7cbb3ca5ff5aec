---
# The variables that every role takes have their defaults in the role `common`. berth_hosts has none, since a role's
# defaults reach the other roles of its play.
berth_upgrade: false
berth_maintenance_tasks: ""
berth_done_check: ""
berth_max_hosts: 1
berth_owner: rolling
berth_stable_for: 30
berth_expect_reboot: false
berth_resume_wait: 600
berth_ceph_noout: auto
berth_ceph_ignore_warnings: []

# For the roles `drain` and `restore`, whose own defaults these repeat.
berth_allow: []
berth_make_room: true
berth_reason: ""
berth_return_vms: true
berth_before_drain: ""
berth_before_move: ""
berth_after_move: ""
berth_after_restore: ""
berth_ha_maintenance: false
berth_ha_delegate: ""
berth_ha_become: false
