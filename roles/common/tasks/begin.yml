---
# A role's first task. It checks the variables, makes the plan, and goes on until it needs Ansible for something.
- name: "{{ __berth_title | default('Check the variables') }}"
  berth.placement._role:
  register: __berth_run
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
