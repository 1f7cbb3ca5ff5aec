---
- name: Forget pve3, cordon pve2, and adopt a VM
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.forget
      vars:
        berth_hosts: [pve3]
    - role: berth.placement.cordon
      vars:
        berth_hosts: [pve2]
        berth_reason: a disk is failing
    - role: berth.placement.adopt
      vars:
        berth_adopt: [{name: app-1, anti_affinity: [app]}]
