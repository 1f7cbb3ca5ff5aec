---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_refusals: "{{ __berth_missing_hooks }}"

- name: Restore hosts
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Plan the restore
      ansible.builtin.import_tasks: ../../common/tasks/prepare.yml
      vars:
        __berth_handed_on:
          - "{{ __berth_preview.plan.steps if __berth_move_hooks else [] }}"
          - "{{ __berth_preview.hosts | map(attribute='name') | list if berth_after_restore else __berth_ha_hosts }}"

    - name: Start on the plan
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/{{ __berth_part }}.yml"
      loop: "{{ __berth_parts | dict2items | selectattr('value') | map(attribute='key') | list }}"
      loop_control:
        loop_var: __berth_part
        label: ""
      vars:
        __berth_parts:
          restore/tasks/find_hosts: "{{ __berth_has_work and (__berth_has_hooks or __berth_ha_switching is truthy) }}"
          restore/tasks/ha: "{{ __berth_acting and __berth_ha_switching is truthy }}"
          common/tasks/moves: "{{ __berth_acting and not __berth_ha_switching and __berth_in_stages }}"
          common/tasks/show_hosts: "{{ __berth_acting and not __berth_ha_switching and __berth_in_stages }}"
          common/tasks/apply: "{{ __berth_acting and not __berth_ha_switching and not __berth_in_stages }}"
          restore/tasks/after_restore: "{{ __berth_acting and berth_after_restore is truthy }}"

    - name: Keep the result in berth_restore_result
      ansible.builtin.set_fact:
        berth_restore_result: "{{ __berth_outcome }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_preview.plan }}"
