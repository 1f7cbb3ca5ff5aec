---
- name: Restore hosts
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.restore
