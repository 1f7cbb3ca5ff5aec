---
- name: Take the plan in stages
  ansible.builtin.include_tasks: "{{ role_path | dirname }}/{{ 'common/tasks/stage' if __berth_stage.vms else 'rebalance/tasks/apply' }}.yml"
  loop: "{{ __berth_preview.stages }}"
  loop_control:
    loop_var: __berth_stage
    label: "{{ __berth_stage.vms | map(attribute='name') | join(', ') }}"
  vars:
    __berth_apply: "{{ role_path | dirname }}/rebalance/tasks/apply.yml"
