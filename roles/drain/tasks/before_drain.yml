---
- name: Run the hook berth_before_drain
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_before_drain
    __berth_subjects: "{{ __berth_preview.hosts | map(attribute='name') | list }}"
