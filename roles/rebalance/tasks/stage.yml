---
# Runs the steps of __berth_stage if it names any, and otherwise all that there is to do.
- name: Run the hook before the move
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_before_move
    __berth_subjects: "{{ __berth_stage.vms }}"

- name: "{{ __berth_title }}"
  berth.placement.rebalance:
    plan: "{{ __berth_preview.plan if __berth_stage.steps is defined else __berth_saved_plan }}"
    stale_plan: "{{ 'fail' if __berth_stage.steps is defined else berth_stale_plan }}"
    only_steps: "{{ __berth_stage.steps | default(omit) }}"
  module_defaults:
    berth.placement.rebalance: "{{ __berth_limits | combine(__berth_rebalance) }}"
  register: __berth_result
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Run the hook after the move
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_after_move
    __berth_subjects: "{{ __berth_stage.vms }}"
