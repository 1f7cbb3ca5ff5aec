---
- name: Switch off HA maintenance mode
  ansible.builtin.import_tasks: ../../common/tasks/switch_ha.yml
  vars:
    __berth_ha_wanted: false

- name: Plan the returns
  ansible.builtin.import_tasks: ../../common/tasks/preview.yml
