---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml

- name: Right-size VMs
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Resize the VMs that need it
      berth.placement.vm_autoscale:
        vms: "{{ berth_autoscale_vms }}"
        window: "{{ berth_window }}"
        shrink_window: "{{ berth_shrink_window }}"
        metrics: "{{ berth_metrics | berth.placement.from_text('berth_metrics') }}"
        allow: "{{ berth_allow }}"
        host_offers: "{{ berth_host_offers | default([], true) }}"
        all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) }}"
        plan: "{{ __berth_saved_plan }}"
        stale_plan: "{{ berth_stale_plan }}"
        concurrency: "{{ berth_concurrency | int }}"
        wait_timeout: "{{ berth_wait_timeout | int }}"
        lease_wait: "{{ berth_lease_wait | int }}"
      register: berth_autoscale_result
      delegate_to: localhost
      vars:
        __berth_show: [outcome, failure]
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"

    # A real run publishes an empty plan, or the one that it spent would flow on into later jobs of a workflow.
    - name: Publish the plan for a later job
      ansible.builtin.set_stats:
        data:
          berth_plan: "{{ berth_autoscale_result.plan if __berth_run.dry_run else {} }}"
        aggregate: false
