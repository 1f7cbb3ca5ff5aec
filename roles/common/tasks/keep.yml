---
- name: "{{ __berth_now.title }}"
  ansible.builtin.set_fact:
    "{{ __berth_now.fact }}": "{{ __berth_run.result }}"
  no_log: true  # The step before has reported the same result, and callbacks are slow to walk a large one again.
