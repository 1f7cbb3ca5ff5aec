---
- name: Run the hook before the move
  ansible.builtin.import_tasks: hook.yml
  vars:
    __berth_hook: berth_before_move
    __berth_subjects: "{{ __berth_stage.vms }}"

- name: Run the steps
  ansible.builtin.import_tasks: apply.yml

- name: Run the hook after the move
  ansible.builtin.import_tasks: hook.yml
  vars:
    __berth_hook: berth_after_move
    # A VM that is replaced has a stage to itself.
    __berth_subjects: >-
      {{ [__berth_stage.vms[0] | combine({'replacement': __berth_result.replacements[__berth_stage.vms[0].name]})]
         if __berth_stage.vms[0].action == 'replace' else __berth_stage.vms }}
