---
- name: Record the call
  ansible.builtin.import_tasks: record.yml
  vars:
    call: after_restore {{ berth_host }}
