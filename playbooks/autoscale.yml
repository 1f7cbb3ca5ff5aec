---
- name: Right-size VMs
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.autoscale
