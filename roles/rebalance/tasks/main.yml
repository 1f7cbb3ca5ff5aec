---
- name: Rebalance VMs
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Check the hooks
      ansible.builtin.import_tasks: ../../common/tasks/check_hooks.yml

    - name: Find out whether this is a dry run
      ansible.builtin.import_tasks: ../../common/tasks/probe.yml

    - name: Make and show the plan
      ansible.builtin.import_tasks: preview.yml

    - name: Check that hosts can be released here
      ansible.builtin.include_tasks: ../../drain/tasks/release.yml
      vars:
        __berth_title: Check that the provider releases hosts
        __berth_host_ids: []
      when: __berth_releasing | bool and __berth_preview.stages is truthy

    - name: Move the VMs
      ansible.builtin.include_tasks: stage.yml
      loop: "{{ __berth_preview.stages if __berth_move_hooks and __berth_preview.stages else [{'vms': []}] }}"
      loop_control:
        loop_var: __berth_stage
        label: "{{ __berth_title }}"
      vars:
        __berth_title: "Move {{ __berth_stage.vms | map(attribute='name') | join(', ') or 'the VMs' }}"
      when: __berth_acting | bool

    - name: Release the emptied hosts
      ansible.builtin.include_tasks: ../../drain/tasks/release.yml
      vars:
        __berth_title: Release {{ __berth_emptied | join(', ') }}
        __berth_host_ids: "{{ __berth_emptied }}"
      when: __berth_emptied is truthy and not __berth_dry_run

    - name: Show what is released
      ansible.builtin.debug:
        msg: "{{ __berth_emptied | map('regex_replace', '$', ': then release it' if __berth_dry_run else ' is released') | list }}"
      changed_when: __berth_dry_run
      when: __berth_emptied is truthy

    - name: Keep the result in berth_rebalance_result
      ansible.builtin.set_fact:
        berth_rebalance_result: >-
          {{ __berth_outcome | combine({'released_hosts': __berth_emptied}, {'changed': true} if __berth_emptied else {}) }}

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_preview.plan }}"
