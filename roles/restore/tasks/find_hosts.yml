---
- name: Find the hosts
  ansible.builtin.import_tasks: ../../common/tasks/find_hosts.yml
  vars:
    __berth_hook_hosts: >-
      {{ __berth_preview.hosts | map(attribute='name') | list + __berth_hook_vms | map(attribute='to') | select | list
         if __berth_move_hooks or berth_after_restore else [] }}
    __berth_switched_hosts: "{{ __berth_ha_switching }}"
