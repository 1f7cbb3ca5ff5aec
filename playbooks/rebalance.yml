---
- name: Rebalance VMs
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.rebalance
