---
- name: Run the hook before HA's moves
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_before_move
    __berth_subjects: "{{ __berth_ha_guests }}"

- name: Switch on HA maintenance mode
  ansible.builtin.include_tasks: "{{ role_path | dirname }}/common/tasks/switch_ha.yml"
  vars:
    __berth_ha_wanted: true
  when: __berth_ha_switching is truthy

- name: Wait for HA
  ansible.builtin.import_tasks: ../../common/tasks/apply.yml
  vars:
    __berth_title: Wait until HA has moved its guests
    __berth_saved_plan: {}

- name: Run the hook after HA's moves
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_after_move
    __berth_subjects: "{{ __berth_ha_guests }}"
