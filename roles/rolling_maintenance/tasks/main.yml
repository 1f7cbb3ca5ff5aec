---
# The decisions are in plugins/plugin_utils/_roles/rolling_maintenance.py.
- name: Plan
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml
  vars:
    __berth_title: See where the hosts stand

- name: Note where the run keeps its progress
  ansible.builtin.set_fact:
    __berth_rolling_agenda: "{{ __berth_run.stages[0].agenda }}"
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.

- name: Maintain the hosts
  block:
    - name: Take up where an earlier run left off, and plan the waves
      ansible.builtin.import_tasks: ../../common/tasks/stages.yml

    - name: Take the waves
      ansible.builtin.import_tasks: ../../common/tasks/stages.yml
  always:
    - name: Show how each host fared
      berth.placement._role:
        agenda: "{{ __berth_rolling_agenda }}"
      register: __berth_run
      run_once: true  # noqa: run-once[task] The README rules out the free strategy.
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"

    - name: Keep the result
      ansible.builtin.import_tasks: ../../common/tasks/keep.yml
      vars:
        __berth_now: {title: Keep the result in berth_rolling_result, fact: berth_rolling_result}
