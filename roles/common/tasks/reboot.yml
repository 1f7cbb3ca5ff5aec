---
- name: "{{ __berth_now.title }}"
  ansible.builtin.reboot:
    msg: Berth is rebooting this host to finish an upgrade
    reboot_timeout: "{{ __berth_now.timeout }}"
  delegate_to: "{{ __berth_now.delegate }}"
  become: "{{ __berth_now.become }}"
  register: __berth_reboot
  ignore_errors: true  # The step that follows says what went wrong.
  ignore_unreachable: true
