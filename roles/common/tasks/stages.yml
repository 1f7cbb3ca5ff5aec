---
# A plain loop carries on after an item fails. A loop of includes does not: it queues tasks, which stop at a failure.
- name: Take the stages once for the whole play
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  block:
    - name: Take the stages
      ansible.builtin.include_tasks: "{{ __berth_stage.file }}"
      loop: "{{ __berth_run.stages }}"
      loop_control:
        loop_var: __berth_stage
        label: "{{ __berth_stage.label }}"
      vars:
        __berth_now: "{{ __berth_stage }}"
