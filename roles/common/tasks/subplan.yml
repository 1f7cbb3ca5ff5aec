---
# A stage that plans stages of its own.
- name: Plan
  ansible.builtin.import_tasks: ../../common/tasks/step.yml

- name: Take its stages
  ansible.builtin.include_tasks: "{{ __berth_substage.file }}"
  loop: "{{ __berth_run.stages }}"
  loop_control:
    loop_var: __berth_substage
    label: "{{ __berth_substage.label }}"
  vars:
    __berth_now: "{{ __berth_substage }}"
