---
- name: Make the plan
  berth.placement.rebalance:
    plan: "{{ __berth_saved_plan }}"
    stale_plan: "{{ berth_stale_plan }}"
  module_defaults:
    berth.placement.rebalance: "{{ __berth_limits | combine(__berth_rebalance) }}"
  check_mode: true
  register: __berth_preview
  changed_when: __berth_dry_run and __berth_preview is changed
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ __berth_preview.summary.splitlines() }}"

- name: Note what there is to do
  ansible.builtin.set_fact:
    __berth_acting: "{{ __berth_preview.stages is truthy and not __berth_dry_run }}"
