---
# ansible_check_mode knows only of --check, and is false under the keyword `check_mode: true`.
- name: Find out whether this is a dry run
  ansible.builtin.command: "true"
  register: __berth_probe
  changed_when: false
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
