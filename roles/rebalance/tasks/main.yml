---
# The decisions are in plugins/plugin_utils/_roles/rebalance.py.
- name: Plan
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_title: Rebalance VMs

- name: Take each stage with its hooks, and publish the result
  ansible.builtin.import_tasks: ../../common/tasks/stages.yml
