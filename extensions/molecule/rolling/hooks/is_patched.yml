---
- name: Look for the host in the log
  ansible.builtin.set_fact:
    berth_host_done: "{{ hook_log is file and 'patch ' ~ berth_host in lookup('ansible.builtin.file', hook_log) }}"
