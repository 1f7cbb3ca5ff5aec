---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml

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
    - name: Prepare the ground
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/{{ __berth_part }}.yml"
      loop: "{{ __berth_parts | dict2items | selectattr('value') | map(attribute='key') | list }}"
      loop_control:
        loop_var: __berth_part
        label: ""
      vars:
        __berth_parts:
          provision/tasks/pools: "{{ berth_host_pools is truthy }}"
          provision/tasks/advice: "{{ __berth_planes is truthy and berth_host_offers | selectattr('cpu', 'defined') | list is truthy }}"
          provision/tasks/mark: "{{ __berth_planes is truthy }}"
          provision/tasks/choose: "{{ __berth_saved_plan is falsy }}"

    # Without its pools, a dry run only checks the entries and finds the VMs that exist.
    - name: Create the VMs
      berth.placement.vm:
        vms: "{{ __berth_vms }}"
        tags: "{{ berth_tags }}"
        host_offers: "{{ [] if __berth_awaits_pools else berth_host_offers }}"
        all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) and not __berth_awaits_pools }}"
        policy: "{{ __berth_excused.decided if __berth_awaits_pools else __berth_site.policy }}"
        plan: "{{ {} if __berth_awaits_pools else __berth_saved_plan }}"
        stale_plan: "{{ berth_stale_plan }}"
      register: __berth_result
      vars:
        __berth_show: "{{ ['failure'] if __berth_awaits_pools else ['outcome', 'failure'] }}"

    - name: Follow up
      ansible.builtin.include_tasks: "{{ role_path | dirname }}/{{ __berth_part }}.yml"
      loop: "{{ __berth_parts | dict2items | selectattr('value') | map(attribute='key') | list }}"
      loop_control:
        loop_var: __berth_part
        label: ""
      vars:
        __berth_parts:
          provision/tasks/confirm: "{{ __berth_result.control_planes.values() | select | list is truthy }}"
          provision/tasks/unplanned: "{{ __berth_awaits_pools }}"
          provision/tasks/add_to_inventory: "{{ __berth_existing_vms is truthy }}"

    - name: Keep the result in berth_provision_result
      ansible.builtin.set_fact:
        berth_provision_result: "{{ __berth_provisioned }}"

    - name: Publish the plan
      ansible.builtin.import_tasks: ../../common/tasks/publish.yml
      vars:
        __berth_made_plan: "{{ __berth_provisioned.plan }}"
