---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_refusals: "{{ __berth_missing_hooks }}"

- name: Drain hosts
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Plan the drain
      ansible.builtin.import_tasks: ../../common/tasks/prepare.yml
      vars:
        __berth_handed_on:
          - "{{ __berth_preview.plan.steps if __berth_move_hooks else [] }}"
          - "{{ __berth_preview.hosts | map(attribute='name') | list if __berth_names_hosts else [] }}"

    - name: Start on the plan
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/{{ __berth_part }}.yml"
      loop: "{{ __berth_parts | dict2items | selectattr('value') | map(attribute='key') | list }}"
      loop_control:
        loop_var: __berth_part
        label: ""
      vars:
        __berth_parts:
          drain/tasks/find_hosts: "{{ __berth_has_work and (__berth_has_hooks or __berth_ha_switching is truthy) }}"
          drain/tasks/check_release: "{{ __berth_releasing and __berth_has_work }}"
          drain/tasks/before_drain: "{{ __berth_acting and berth_before_drain is truthy }}"
          drain/tasks/add_hosts: "{{ __berth_acting and __berth_in_stages and __berth_needs_hosts }}"
          common/tasks/moves: "{{ __berth_acting and __berth_in_stages }}"
          common/tasks/apply: "{{ __berth_acting and __berth_preview.stages is truthy and not __berth_in_stages }}"
          common/tasks/show_hosts: "{{ __berth_acting and __berth_in_stages and not __berth_leaves_to_ha }}"
          drain/tasks/ha: "{{ __berth_acting and __berth_leaves_to_ha }}"
          drain/tasks/release_drained: "{{ __berth_releasing }}"

    - name: Keep the result in berth_drain_result
      ansible.builtin.set_fact:
        berth_drain_result: "{{ __berth_outcome | combine(__berth_after_release if __berth_let_go else {}) }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_preview.plan }}"
