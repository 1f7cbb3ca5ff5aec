---
- name: Drain pve1
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.drain
      vars:
        berth_hosts: [pve1]
        berth_allow: [restart, shutdown]
