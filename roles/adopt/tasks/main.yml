---
# The decisions are in plugins/plugin_utils/_roles/adopt.py.
- name: Plan
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_title: Adopt VMs

- name: Publish the result
  ansible.builtin.import_tasks: ../../common/tasks/stages.yml
