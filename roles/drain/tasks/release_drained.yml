---
- name: Release the empty hosts
  ansible.builtin.import_tasks: ../../drain/tasks/release.yml
  vars:
    __berth_title: Release {{ __berth_to_release | join(', ') or 'the empty hosts' }}
    __berth_host_ids: "{{ __berth_to_release }}"
  when: __berth_to_release is truthy

- name: Show what is released
  berth.placement._tell:
    text: "{{ __berth_release_notes }}"
  changed_when: __berth_dry_run and __berth_let_go is truthy
