---
- name: Record the call
  ansible.builtin.import_tasks: record.yml
  vars:
    call: before_drain {{ berth_host }}
