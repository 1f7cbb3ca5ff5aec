---
# Bare names would be looked for beside the playbook first, where the user may have a hook.yml.
- name: Run the hook before the move
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_before_move
    __berth_subjects: "{{ __berth_stage.vms }}"

- name: Run the steps
  ansible.builtin.import_tasks: ../../common/tasks/apply.yml

- name: Run the hook after the move
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_after_move
    # A VM that is replaced has a stage to itself.
    __berth_subjects: >-
      {{ [__berth_stage.vms[0] | combine({'replacement': __berth_result.replacements[__berth_stage.vms[0].name]})]
         if __berth_stage.vms[0].action == 'replace' else __berth_stage.vms }}
