---
- name: Drain hosts
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Plan the drain
      ansible.builtin.import_tasks: ../../common/tasks/prepare.yml

    - name: Check that hosts can be released here
      ansible.builtin.include_tasks: release.yml
      vars:
        __berth_title: Check that the provider releases hosts
        __berth_host_ids: []
      when: berth_release_hosts is truthy(convert_bool=true) and __berth_has_work

    - name: Drain the hosts
      ansible.builtin.include_tasks: drain.yml
      when: __berth_acting | bool

    - name: Release the empty hosts
      ansible.builtin.include_tasks: release.yml
      vars:
        __berth_title: Release {{ __berth_to_release | join(', ') }}
        __berth_host_ids: "{{ __berth_to_release }}"
      when: __berth_to_release is truthy and not __berth_dry_run

    - name: Show what is released
      ansible.builtin.debug:
        msg: "{{ __berth_release_notes }}"
      changed_when: __berth_dry_run and __berth_to_release is truthy
      when: berth_release_hosts is truthy(convert_bool=true) and __berth_release_notes is truthy

    - name: Keep the result in berth_drain_result
      ansible.builtin.set_fact:
        berth_drain_result: "{{ __berth_outcome | combine(__berth_after_release if __berth_to_release else {}) }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_preview.plan }}"
