---
# The decisions are in plugins/plugin_utils/_roles/forget.py.
- name: Plan
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_title: Forget hosts that have left the site

- name: Publish the result
  ansible.builtin.import_tasks: ../../common/tasks/stages.yml
