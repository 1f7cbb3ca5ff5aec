---
- name: Forget the answer for the last host
  ansible.builtin.set_fact:
    berth_host_done: false

- name: Run the hook berth_done_check
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_done_check
    __berth_subjects: ["{{ __berth_candidate }}"]

- name: Note that the host is done
  ansible.builtin.set_fact:
    __berth_done: "{{ __berth_done + [__berth_candidate] }}"
  when: berth_host_done | bool
