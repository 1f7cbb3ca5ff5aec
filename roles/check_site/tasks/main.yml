---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml

- name: Check the site
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: Read and check the site
      berth.placement.site_check:
      register: berth_check_result
      delegate_to: localhost
      vars:
        __berth_show: [outcome, failure]
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
