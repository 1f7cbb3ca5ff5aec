---
# With no ids this changes nothing, and fails on a provider that has no hosts to release.
# In a dry run the VMs are still there, so the module blocks the hosts that the real run would release.
- name: "{{ __berth_title }}"
  berth.placement.dedicated_host:
    host_ids: "{{ __berth_host_ids }}"
    state: absent
    allocated_only: true
  module_defaults:
    berth.placement.dedicated_host: "{{ __berth_limits }}"
  check_mode: "{{ __berth_dry_run or __berth_host_ids is falsy }}"
  register: __berth_release
  failed_when:
    - __berth_release is failed
    - not (__berth_dry_run and __berth_release.error.code | default('') == 'blocked')
  delegate_to: localhost
  vars:
    __berth_show: "{{ [] if __berth_dry_run and __berth_host_ids else ['failure'] }}"
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
