---
- name: "{{ __berth_health_title }}"
  berth.placement.site_health:
  module_defaults:
    berth.placement.site_health: "{{ __berth_health_defaults | combine(__berth_health) }}"
  register: __berth_health_result
  failed_when: >-
    __berth_health_result is failed
    and not (__berth_may_time_out | default(false) and __berth_health_result.waiting_for | default([]) is truthy)
  delegate_to: localhost
  vars:
    __berth_show: "{{ [] if __berth_may_time_out | default(false) else ['failure'] }}"
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
