---
- name: Release the emptied hosts
  ansible.builtin.import_tasks: ../../drain/tasks/release.yml
  vars:
    __berth_title: Release {{ __berth_emptied | join(', ') or 'the emptied hosts' }}
    __berth_host_ids: "{{ __berth_emptied }}"
  when: __berth_emptied is truthy and not __berth_dry_run

- name: Show what is released
  berth.placement._tell:
    text: >-
      {{ __berth_emptied | map('regex_replace', '$', ': then release it' if __berth_dry_run else ' is released') | list
         or 'No host is left empty.' }}
  changed_when: __berth_dry_run and __berth_emptied is truthy
