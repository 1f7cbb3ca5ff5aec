---
- name: Release the emptied hosts
  ansible.builtin.import_tasks: ../../drain/tasks/release.yml
  vars:
    __berth_title: Release {{ __berth_to_release | join(', ') or 'the emptied hosts' }}
    __berth_host_ids: "{{ __berth_to_release }}"
  when: __berth_to_release is truthy

- name: Show what is released
  berth.placement._tell:
    text: "{{ __berth_let_go_notes or 'No host is left empty.' }}"
  changed_when: __berth_dry_run and __berth_let_go is truthy
