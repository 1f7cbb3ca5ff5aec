---
- name: Provision a control plane and workers
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.provision
      vars:
        berth_vms: ["{{ control_plane }}", "{{ workers }}"]
