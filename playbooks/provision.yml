---
- name: Provision VMs
  hosts: localhost
  gather_facts: false
  roles:
    - berth.placement.provision
