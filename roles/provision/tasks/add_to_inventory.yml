---
- name: Find the VMs' names for the inventory
  berth.placement._tell:
    decide: new_vm_names
    given:
      site: "{{ __berth_result.plan.site }}"
      vms: "{{ __berth_existing_vms }}"
  register: __berth_named

- name: Add the VMs to the inventory
  ansible.builtin.add_host:
    name: "{{ __berth_named.decided[__berth_vm.id] }}"
    groups: "{{ __berth_groups }}"
    ansible_host: "{{ __berth_vm.addresses[0] if __berth_vm.addresses else omit }}"
    berth_vm_id: "{{ __berth_vm.id }}"
    berth_vm_host: "{{ __berth_vm.host }}"
    berth_vm_site: "{{ __berth_result.plan.site }}"
  loop: "{{ __berth_existing_vms }}"
  loop_control:
    loop_var: __berth_vm
    label: "{{ __berth_vm.name }}"
  changed_when: false
