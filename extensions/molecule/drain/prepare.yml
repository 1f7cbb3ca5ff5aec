---
- name: Provision a control plane
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.provision
      vars:
        berth_vms: ["{{ control_plane }}"]
