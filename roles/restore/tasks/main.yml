---
- name: Restore hosts
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Plan the restore
      ansible.builtin.import_tasks: ../../common/tasks/prepare.yml

    - name: Restore the hosts
      ansible.builtin.include_tasks: restore.yml
      when: __berth_acting | bool

    - name: Keep the result in berth_restore_result
      ansible.builtin.set_fact:
        berth_restore_result: "{{ __berth_outcome }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_preview.plan }}"
