---
- name: Deprovision VMs
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  delegate_to: localhost
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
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
        msg: "{{ __berth_result.summary.splitlines() }}"

    - name: Keep the result in berth_deprovision_result
      ansible.builtin.set_fact:
        berth_deprovision_result: "{{ __berth_result }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_result.plan }}"
