---
- name: "{{ __berth_now.title }}"
  ansible.builtin.set_fact:
    berth_host_done: false
    __berth_done: true  # lets later roles know that berth_host_done is no misspelling
