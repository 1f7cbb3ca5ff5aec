---
- name: Drain pve1, with hooks
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.drain
      vars:
        berth_hosts: [pve1]
        berth_allow: [restart, shutdown]
        berth_reason: new kernel
        berth_before_drain: ../shared/hooks/before_drain.yml
        berth_before_move: ../shared/hooks/before_move.yml
        berth_after_move: ../shared/hooks/after_move.yml
