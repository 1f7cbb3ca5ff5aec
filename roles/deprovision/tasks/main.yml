---
# The decisions are in plugins/plugin_utils/_roles/deprovision.py.
- name: Plan
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_title: Deprovision VMs

- name: Take each stage, and publish the result
  ansible.builtin.import_tasks: ../../common/tasks/stages.yml
