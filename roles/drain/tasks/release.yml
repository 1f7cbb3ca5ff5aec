---
# With no ids this changes nothing, and fails on a provider that has no hosts to release.
- name: "{{ __berth_title }}"
  berth.placement.dedicated_host:
    host_ids: "{{ __berth_host_ids }}"
    state: absent
  module_defaults:
    berth.placement.dedicated_host: "{{ __berth_limits }}"
  check_mode: "{{ __berth_host_ids is falsy }}"
  delegate_to: localhost
  vars:
    __berth_show: [failure]
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
