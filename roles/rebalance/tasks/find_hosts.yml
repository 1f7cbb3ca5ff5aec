---
- name: Find the hosts
  ansible.builtin.import_tasks: ../../common/tasks/find_hosts.yml
  vars:
    __berth_hook_hosts: >-
      {{ __berth_hook_vms | map(attribute='host') | list }}
    __berth_switched_hosts: []
