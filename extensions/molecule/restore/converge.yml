---
- name: Restore pve1, with hooks
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.restore
      vars:
        berth_hosts: [pve1]
        berth_after_move: ../shared/hooks/after_move.yml
        berth_after_restore: ../shared/hooks/after_restore.yml
