---
# The other files name each other by long paths: a bare name may be looked for beside the user's playbook first.
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_refusals:
      - "{{ __berth_missing_hooks }}"
      - >-
        {{ 'berth_release_hosts: must be false, since a host that is released cannot be maintained'
           if berth_release_hosts | default(false) is truthy(convert_bool=true) else '' }}

- name: Maintain hosts in waves
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: See where the hosts stand
      ansible.builtin.import_tasks: survey.yml

    - name: Take up where an earlier run left off
      ansible.builtin.include_tasks: resume.yml
      when: not __berth_dry_run

    - name: Plan the waves
      ansible.builtin.import_tasks: plan.yml

    - name: Start on a wave
      ansible.builtin.include_tasks: wave.yml
      loop: "{{ [] if __berth_dry_run else berth_rolling_result.waves }}"
      loop_control:
        loop_var: __berth_wave
        label: "{{ __berth_wave | join(', ') }}"
