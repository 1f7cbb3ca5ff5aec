---
- name: Drain hosts
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.drain
