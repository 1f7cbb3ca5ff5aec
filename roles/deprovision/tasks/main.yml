---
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
    - name: Find out whether this is a dry run
      ansible.builtin.import_tasks: ../../common/tasks/probe.yml

    - name: Delete the VMs
      berth.placement.vm:
        vms: "{{ berth_vms }}"
        state: absent
        allow: "{{ berth_allow }}"
        plan: "{{ __berth_saved_plan }}"
        stale_plan: "{{ berth_stale_plan }}"
      register: __berth_result

    - name: Show the outcome
      ansible.builtin.debug:
        msg: "{{ __berth_result.summary.splitlines() + __berth_bill_notes }}"

    - name: Release the empty hosts
      ansible.builtin.include_tasks: release.yml
      when: __berth_releases is truthy

    - name: Keep the result in berth_deprovision_result
      ansible.builtin.set_fact:
        berth_deprovision_result: >-
          {{ __berth_result | combine({'released_hosts': __berth_released}, {'changed': true} if __berth_released else {}) }}

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_result.plan }}"
