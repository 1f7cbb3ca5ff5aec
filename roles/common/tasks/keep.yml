---
- name: "{{ __berth_now.title }}"
  ansible.builtin.set_fact:
    "{{ __berth_now.fact }}": "{{ __berth_run.result }}"
