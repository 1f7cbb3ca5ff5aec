---
# Modules refuse a damaged name by themselves. This is for __berth_handed_on, which hooks and commands will see first.
- name: Check that Ansible has starred out no name
  ansible.builtin.assert:
    that: __berth_handed_on | to_json is not search('[*]{8}|VALUE_SPECIFIED_IN_NO_LOG_PARAMETER')
    fail_msg: >-
      A name that the next tasks need comes from a damaged result. Ansible stars out a password, token or key wherever
      its text occurs in a result, even inside a name. Use one that occurs in no name, or give it in an environment variable
    quiet: true
