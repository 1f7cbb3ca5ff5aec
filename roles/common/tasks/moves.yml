---
# A plain loop carries on after an item fails. A loop of includes does not: it queues tasks, which stop at a failure.
- name: Start on the plan
  ansible.builtin.include_tasks: "{{ 'stage.yml' if __berth_stage.vms else 'apply.yml' }}"
  loop: "{{ __berth_preview.stages if __berth_move_hooks and __berth_preview.stages else [__berth_whole_plan] }}"
  loop_control:
    loop_var: __berth_stage
    label: "{{ __berth_title }}"
  vars:
    __berth_whole_plan:
      vms: []
    __berth_verb: "{{ __berth_preview.plan.steps | selectattr('id', 'in', __berth_stage.steps) | map(attribute='action') | first }}"
    __berth_names: "{{ (__berth_stage.vms or __berth_preview.hosts) | map(attribute='name') | join(', ') }}"
    __berth_title: "{{ __berth_verb | capitalize ~ ' ' ~ __berth_names if __berth_stage.steps is defined else 'Carry out the plan' }}"
