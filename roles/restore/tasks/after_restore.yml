---
- name: Run the hook berth_after_restore
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_after_restore
    __berth_subjects: "{{ __berth_came_back }}"
