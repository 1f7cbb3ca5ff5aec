---
# The stages follow one plan, and new hosts change it. One call for the whole drain plans again by itself.
- name: Add the hosts that the drain needs
  berth.placement.host_maintenance:
    add_hosts_only: true
    plan: "{{ __berth_saved_plan }}"
    stale_plan: "{{ berth_stale_plan }}"
  module_defaults:
    berth.placement.host_maintenance: "{{ __berth_limits | combine(__berth_maintenance) }}"
  register: __berth_result
  delegate_to: localhost
  vars:
    __berth_show: [failure]
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Plan again with the new hosts
  ansible.builtin.import_tasks: ../../common/tasks/preview.yml

- name: Find the new plan's hosts
  ansible.builtin.import_tasks: ../../drain/tasks/find_hosts.yml
