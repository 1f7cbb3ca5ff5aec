---
- name: Deprovision VMs
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.deprovision
