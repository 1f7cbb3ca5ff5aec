---
# As subplan.yml, for a stage inside that one. A loop may not reuse the variable of a loop around it.
- name: Plan again
  ansible.builtin.import_tasks: ../../common/tasks/step.yml

- name: Take the new stages
  ansible.builtin.include_tasks: "{{ __berth_new_stage.file }}"
  loop: "{{ __berth_run.stages }}"
  loop_control:
    loop_var: __berth_new_stage
    label: "{{ __berth_new_stage.label }}"
  vars:
    __berth_now: "{{ __berth_new_stage }}"
