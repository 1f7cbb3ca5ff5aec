---
- name: Forget the answer for the last host
  ansible.builtin.set_fact:
    berth_host_done: false

- name: Run the hook berth_done_check
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_done_check
    __berth_subjects: ["{{ __berth_candidate }}"]

- name: Note the answer
  ansible.builtin.set_fact:
    __berth_done: "{{ __berth_done + ([__berth_candidate] if __berth_answer in ['true', 'yes', 'on', '1'] else []) }}"
  vars:
    # Not `is truthy`, which would take any other text for a yes, and leave the host unpatched.
    __berth_answer: "{{ berth_host_done | string | trim | lower }}"
