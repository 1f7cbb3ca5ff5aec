---
# Runs the steps of __berth_stage if it names any, and otherwise all that there is to do.
- name: Move {{ __berth_stage.vms | default([]) | map(attribute='name') | join(', ') or 'the VMs' }}
  berth.placement.rebalance:
    plan: "{{ __berth_preview.plan if __berth_stage.steps is defined else __berth_saved_plan }}"
    stale_plan: "{{ 'fail' if __berth_stage.steps is defined else berth_stale_plan }}"
    only_steps: "{{ __berth_stage.steps | default(omit) }}"
  module_defaults:
    berth.placement.rebalance: "{{ __berth_limits | combine(__berth_rebalance) }}"
  register: __berth_result
  delegate_to: localhost
  vars:
    __berth_show: "{{ ['failure'] if __berth_stage.steps is defined else ['outcome', 'failure'] }}"
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
