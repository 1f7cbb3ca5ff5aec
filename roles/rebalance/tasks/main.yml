---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_refusals: "{{ __berth_missing_hooks }}"

- name: Rebalance VMs
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Make and show the plan
      ansible.builtin.import_tasks: ../../rebalance/tasks/preview.yml

    - name: Start on the plan
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/{{ __berth_part }}.yml"
      loop: "{{ __berth_parts | dict2items | selectattr('value') | map(attribute='key') | list }}"
      loop_control:
        loop_var: __berth_part
        label: ""
      vars:
        __berth_parts:
          rebalance/tasks/find_hosts: "{{ __berth_in_stages }}"
          drain/tasks/check_release: "{{ __berth_releases_emptied and __berth_preview.stages is truthy }}"
          rebalance/tasks/moves: "{{ __berth_moving and __berth_in_stages }}"
          rebalance/tasks/apply: "{{ __berth_moving and not __berth_in_stages }}"
          rebalance/tasks/release_emptied: "{{ __berth_releases_emptied }}"

    - name: Keep the result in berth_rebalance_result
      ansible.builtin.set_fact:
        berth_rebalance_result: >-
          {{ __berth_rebalanced | combine({'released_hosts': __berth_let_go}, {'changed': true} if __berth_let_go else {}) }}

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_preview.plan }}"
