---
- name: Drain m1, and provision again
  hosts: localhost
  gather_facts: false
  vars_files: [vars/site.yml]
  roles:
    - role: berth.placement.drain
    - role: berth.placement.provision
