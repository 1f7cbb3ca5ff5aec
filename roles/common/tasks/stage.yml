---
# Runs the file __berth_apply between the move hooks of __berth_stage's VMs. One loop, so that nothing is skipped.
# As in hook.yml, each path travels in the loop's item.
- name: Line up the hooks for {{ __berth_stage.vms | map(attribute='name') | join(', ') }}
  ansible.builtin.include_tasks: "{{ __berth_call.1 }}"
  loop: >-
    {{ __berth_stage.vms | product([__berth_hook_files.berth_before_move] | select, ['berth_before_move']) | list
       + [[__berth_stage.vms[0], __berth_apply, 'the steps']]
       + __berth_stage.vms | product([__berth_hook_files.berth_after_move] | select, ['berth_after_move']) | list }}
  loop_control:
    loop_var: __berth_call
    label: "{{ __berth_call.2 }}"
  vars:
    # A VM that is replaced has a stage to itself. Its replacement is known only once the steps have run.
    berth_vm: >-
      {{ __berth_hook_vm | combine({'replacement': __berth_result.replacements[__berth_call.0.name]})
         if __berth_call.2 == 'berth_after_move' and __berth_call.0.action == 'replace' else __berth_hook_vm }}
    berth_host_name: "{{ __berth_host_of_vm }}"
    berth_host: "{{ __berth_hook_host }}"
