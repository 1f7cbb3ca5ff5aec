---
- name: Provision VMs
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  delegate_to: localhost
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
    berth.placement.cp_tag: "{{ __berth_limits }}"
    berth.placement.dedicated_host: "{{ __berth_limits }}"
    berth.placement.vm: "{{ __berth_limits }}"
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  block:
    - name: Find out whether this is a dry run
      ansible.builtin.import_tasks: ../../common/tasks/probe.yml

    - name: Ensure the standing pools
      ansible.builtin.include_tasks: pools.yml
      when: berth_host_pools is truthy

    - name: Look for advice before anything is marked
      ansible.builtin.include_tasks: advice.yml
      when: __berth_planes is truthy and berth_host_offers | selectattr('cpu', 'defined') | list is truthy

    # Before placement, so that it spreads the new members around them.
    - name: Mark existing VMs as control-plane members
      berth.placement.cp_tag:
        cluster: "{{ __berth_plane.key }}"
        vms: "{{ __berth_plane.value }}"
      loop: "{{ __berth_planes | dict2items }}"
      loop_control:
        loop_var: __berth_plane
        label: "{{ __berth_plane.key }}"

    # A saved plan has chosen already, and a fresh choice might differ from it.
    # Only `vm` may refuse, since it can make room: it waits for other runs, and releases idle hosts.
    - name: Choose a host for each VM
      berth.placement.vm_host_select:
        vms: "{{ berth_vms }}"
        tags: "{{ berth_tags }}"
        host_offers: "{{ berth_host_offers }}"
        all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) }}"
      register: __berth_preview
      failed_when: false
      when: __berth_saved_plan is falsy and not __berth_awaits_pools

    - name: Show the choice
      ansible.builtin.debug:
        msg: "{{ __berth_preview.summary.splitlines() }}"
      when: __berth_preview.placements is defined

    # Without its pools, a dry run only checks the entries and finds the VMs that exist.
    - name: Create the VMs
      berth.placement.vm:
        vms: "{{ berth_vms }}"
        tags: "{{ berth_tags }}"
        host_offers: "{{ [] if __berth_awaits_pools else berth_host_offers }}"
        all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) and not __berth_awaits_pools }}"
        plan: "{{ {} if __berth_awaits_pools else __berth_saved_plan }}"
        stale_plan: "{{ berth_stale_plan }}"
      register: __berth_result

    - name: Confirm the members of each control plane
      berth.placement.cp_tag:
        cluster: "{{ __berth_plane.key }}"
        vms: "{{ __berth_plane.value }}"
      loop: "{{ __berth_result.control_planes | dict2items | selectattr('value') | list }}"
      loop_control:
        loop_var: __berth_plane
        label: "{{ __berth_plane.key }}"

    - name: Show the outcome, with any drift and surplus
      ansible.builtin.debug:
        msg: "{{ __berth_provisioned.summary.splitlines() }}"

    - name: Add the VMs to the inventory
      ansible.builtin.add_host:
        name: "{{ __berth_vm.name }}"
        groups: "{{ __berth_groups }}"
        ansible_host: "{{ __berth_vm.addresses[0] if __berth_vm.addresses else omit }}"
        berth_vm_id: "{{ __berth_vm.id }}"
        berth_vm_host: "{{ __berth_vm.host }}"
      loop: "{{ __berth_existing_vms }}"
      loop_control:
        loop_var: __berth_vm
        label: "{{ __berth_vm.name }}"
      changed_when: false

    - name: Keep the result in berth_provision_result
      ansible.builtin.set_fact:
        berth_provision_result: "{{ __berth_provisioned }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_provisioned.plan }}"
