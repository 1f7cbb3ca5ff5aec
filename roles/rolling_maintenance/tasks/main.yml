---
# The decisions are in plugins/plugin_utils/_roles/rolling_maintenance.py.
- name: Plan
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_title: See where the hosts stand

- name: Take up where an earlier run left off, and plan the waves
  ansible.builtin.import_tasks: ../../common/tasks/stages.yml

- name: Take the waves
  ansible.builtin.import_tasks: ../../common/tasks/stages.yml
  vars:
    berth_all_or_nothing: true  # a wave needs empty hosts, whatever the inventory says for other drains
