---
- name: Patch and reboot two nodes
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.rolling_maintenance
      berth_hosts: [pve1, pve2]
      berth_allow: [restart, shutdown]
      berth_maintenance_tasks: hooks/patch.yml
      berth_done_check: hooks/is_patched.yml
      berth_after_restore: hooks/after_restore.yml
      berth_ceph_noout: true
      berth_expect_reboot: true
      berth_stable_for: 0
