---
- name: Provision two members beside an existing one, and workers
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.provision
      vars:
        berth_control_planes:
          k8s: [app-1]
        berth_vms:
          - "{{ control_plane | combine({'count': 2}) }}"
          - "{{ workers }}"
