---
# A plain loop carries on after an item fails. A loop of includes does not: it queues tasks, which stop at a failure.
- name: Go through the plan stage by stage
  ansible.builtin.include_tasks: "{{ 'stage.yml' if __berth_stage.vms else 'apply.yml' }}"
  loop: "{{ __berth_preview.stages }}"
  loop_control:
    loop_var: __berth_stage
    label: "{{ __berth_title }}"
  vars:
    __berth_title: >-
      {{ __berth_preview.plan.steps | selectattr('id', 'in', __berth_stage.steps)
         | map(attribute='action') | unique | join(', ') | capitalize }}
      {{ __berth_stage.vms | map(attribute='name') | join(', ') or __berth_preview.hosts | map(attribute='name') | join(', ') }}
