---
- name: Add the VMs to the inventory
  ansible.builtin.add_host:
    name: "{{ __berth_vm.name }}"
    groups: "{{ __berth_vm.groups }}"
    ansible_host: "{{ __berth_vm.address | default(omit) }}"
    berth_vm_id: "{{ __berth_vm.id }}"
    berth_vm_host: "{{ __berth_vm.host }}"
    berth_vm_site: "{{ __berth_vm.site }}"
  loop: "{{ __berth_run.new_hosts }}"
  loop_control:
    loop_var: __berth_vm
    label: "{{ __berth_vm.label }}"
  changed_when: false
