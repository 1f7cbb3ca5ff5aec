---
- name: Check that hosts can be released here
  ansible.builtin.import_tasks: ../../drain/tasks/release.yml
  vars:
    __berth_title: Check that the provider releases hosts
    __berth_host_ids: []
