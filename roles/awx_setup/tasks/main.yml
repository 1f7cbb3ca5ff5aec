---
- name: Begin
  ansible.builtin.import_tasks: ../../common/tasks/begin.yml

# Loops go over the sites' names, since Ansible prints a loop's items and a site holds secrets.
- name: Set up AWX
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  block:
    - name: Check the sites
      ansible.builtin.assert:
        that: __berth_awx_faults is falsy
        fail_msg: "berth_awx_sites: {{ __berth_awx_name }}: {{ __berth_awx_faults | join('; ') }}"
        quiet: true
      loop: "{{ __berth_awx_names }}"
      loop_control:
        loop_var: __berth_awx_name

    - name: Set up what the sites share
      ansible.builtin.include_tasks: shared.yml

    - name: Set up each site
      ansible.builtin.include_tasks: each_site.yml
      loop: "{{ __berth_awx_names }}"
      loop_control:
        loop_var: __berth_awx_name
