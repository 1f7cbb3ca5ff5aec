---
- name: Part two guests that share pve1, with hooks
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.rebalance
      vars:
        berth_goal: rules
        berth_allow: [restart]
        berth_policy:
          vm_overrides:
            - {name: app-1, anti_affinity: [apart], move: auto}
            - {name: dns-1, anti_affinity: [apart], move: auto}
        berth_before_move: ../shared/hooks/before_move.yml
        berth_after_move: ../shared/hooks/after_move.yml
