---
- name: Run the hook {{ __berth_hook }}
  ansible.builtin.include_tasks: "{{ __berth_hook_file }}"
  loop: "{{ __berth_moving if __berth_hook_file else [] }}"
  loop_control:
    loop_var: berth_vm
    label: "{{ berth_vm.name }}"
  vars:
    berth_host: "{{ __berth_host_of_vm }}"
