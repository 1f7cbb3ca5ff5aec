---
- name: Make the plan
  berth.placement.host_maintenance:
    plan: "{{ __berth_saved_plan }}"
    stale_plan: "{{ berth_stale_plan }}"
  module_defaults:
    berth.placement.host_maintenance: "{{ __berth_limits | combine(__berth_maintenance) }}"
  check_mode: true
  register: __berth_preview
  changed_when: __berth_dry_run and __berth_preview is changed
  delegate_to: localhost
  vars:
    __berth_show: [outcome, failure]
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
