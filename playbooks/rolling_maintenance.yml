---
- name: Maintain hosts in waves
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.rolling_maintenance
