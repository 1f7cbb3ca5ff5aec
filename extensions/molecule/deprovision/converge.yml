---
- name: Deprovision the workers
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.deprovision
      vars:
        berth_vms: ["{{ control_plane }}", "{{ workers }}"]
        berth_delete: worker
