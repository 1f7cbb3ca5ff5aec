---
- name: Right-size VMs
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Find out whether this is a dry run
      ansible.builtin.import_tasks: ../../common/tasks/probe.yml

    - name: Resize the VMs that need it
      berth.placement.vm_autoscale:
        vms: "{{ berth_autoscale_vms }}"
        window: "{{ berth_window }}"
        metrics: "{{ berth_metrics | default({}, true) }}"
        allow: "{{ berth_allow }}"
        host_offers: "{{ berth_host_offers | default([], true) }}"
        all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) }}"
        plan: "{{ __berth_saved_plan }}"
        stale_plan: "{{ berth_stale_plan }}"
      module_defaults:
        berth.placement.vm_autoscale: "{{ __berth_limits }}"
      register: berth_autoscale_result
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"

    - name: Show the outcome
      ansible.builtin.debug:
        msg: "{{ berth_autoscale_result.summary.splitlines() }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ berth_autoscale_result.plan }}"
