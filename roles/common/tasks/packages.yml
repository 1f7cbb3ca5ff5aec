---
# Neither task fails: the step that follows reads the results, and says in one line what went wrong.
- name: Log in to the hosts
  ansible.builtin.raw: id -u
  loop: "{{ __berth_now.hosts }}"
  loop_control:
    loop_var: __berth_target
    label: "{{ __berth_target.label }}"
  delegate_to: "{{ __berth_target.delegate }}"
  register: __berth_logins
  check_mode: false
  changed_when: false
  ignore_errors: true
  ignore_unreachable: true

- name: "{{ __berth_now.title }}"
  ansible.builtin.script:
    cmd: "{{ __berth_now.command }}"
    executable: /bin/sh
  loop: "{{ __berth_logins.results }}"
  loop_control:
    loop_var: __berth_login
    label: "{{ __berth_login.__berth_target.label }}"
  when: __berth_login.rc | default(1) == 0
  delegate_to: "{{ __berth_login.__berth_target.delegate }}"
  become: "{{ '0' not in __berth_login.stdout_lines | default([]) }}"  # Proxmox has no sudo
  register: __berth_packages
  check_mode: false
  changed_when: __berth_now.changes and 'berth install' in __berth_packages.stdout | default('')
  failed_when: false
  ignore_errors: true
  ignore_unreachable: true
