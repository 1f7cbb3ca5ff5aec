---
- name: Set up AWX
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.awx_setup
