---
- name: Drain hosts
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Plan the drain
      ansible.builtin.import_tasks: ../../common/tasks/prepare.yml

    - name: Drain the hosts
      ansible.builtin.include_tasks: drain.yml
      when: __berth_acting | bool

    - name: Keep the result in berth_drain_result
      ansible.builtin.set_fact:
        berth_drain_result: "{{ __berth_outcome }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_preview.plan }}"
