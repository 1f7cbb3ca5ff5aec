---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml

- name: Show the status
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Read the site
      berth.placement.site_status:
      register: berth_status_result
      delegate_to: localhost
      vars:
        __berth_show: [outcome, failure]
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
