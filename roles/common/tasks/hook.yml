---
# Runs the hook that __berth_hook names for each of __berth_subjects, which are VMs or the names of hosts.
# The path travels in the loop's item: to find a file that a hook imports, older versions of ansible-core
# template this task's path again, without facts or inventory variables.
- name: Run the hook {{ __berth_hook }}
  ansible.builtin.include_tasks: "{{ __berth_call.1 }}"
  loop: "{{ __berth_subjects | product([__berth_hook_files[__berth_hook]] | select) | list }}"
  loop_control:
    loop_var: __berth_call
    label: "{{ berth_vm.name if berth_vm else berth_host }}"
  vars:
    berth_vm: "{{ __berth_hook_vm if __berth_call.0 is mapping else {} }}"
    berth_host_name: "{{ __berth_host_of_vm if berth_vm else __berth_call.0 }}"
    berth_host: "{{ __berth_hook_host }}"
