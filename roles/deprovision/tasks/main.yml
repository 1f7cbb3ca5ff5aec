---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml

- name: Deprovision VMs
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  delegate_to: localhost
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
    berth.placement.dedicated_host: "{{ __berth_limits }}"
    berth.placement.vm: "{{ __berth_limits }}"
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  block:
    - name: Read berth_delete
      berth.placement._tell:
        decide: deletions
        given: "{{ __berth_named_for_deletion }}"
      register: __berth_deletions

    - name: Look for the names that berth_vms does not have
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/deprovision/tasks/look_up.yml"
      when: __berth_deletions.decided.unlisted is truthy

    - name: Delete the VMs
      berth.placement.vm:
        vms: "{{ __berth_deletions.decided.vms }}"
        state: absent
        allow: "{{ berth_allow }}"
        plan: "{{ __berth_saved_plan }}"
        stale_plan: "{{ berth_stale_plan }}"
      register: __berth_result
      vars:
        __berth_show: [outcome, failure]

    - name: See to the empty hosts
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/deprovision/tasks/{{ __berth_part }}.yml"
      loop: "{{ ['release'] if __berth_releases else ['still_billed'] if __berth_bill_notes else [] }}"
      loop_control:
        loop_var: __berth_part

    - name: Keep the result in berth_deprovision_result
      ansible.builtin.set_fact:
        berth_deprovision_result: >-
          {{ __berth_result | combine({'released_hosts': __berth_released}, {'changed': true} if __berth_released else {}) }}

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_result.plan }}"
