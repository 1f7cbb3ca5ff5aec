---
# The opening of a drain or a restore. It changes nothing, and fails if the run could not finish.
- name: Check the hooks
  ansible.builtin.import_tasks: ../../common/tasks/check_hooks.yml

- name: Find out whether this is a dry run
  ansible.builtin.import_tasks: probe.yml

- name: Make and show the plan
  ansible.builtin.import_tasks: preview.yml

# Left to itself, Ansible would log in to whatever machine answers to a name that the inventory does not know.
- name: Check that there is a host to run ha-manager on
  ansible.builtin.assert:
    that: berth_ha_delegate is truthy or __berth_strangers is falsy
    fail_msg: >-
      berth_ha_maintenance runs ha-manager on a node, and the inventory has no host named
      {{ __berth_strangers | join(' or ') }}. Add it, or name any node of the cluster in berth_ha_delegate
    quiet: true
  vars:
    __berth_strangers: "{{ __berth_ha_hosts | reject('in', groups.all) | list }}"
  when: __berth_ha_hosts is truthy

# Facts, since the answers must not change when a restore plans again.
- name: Note what there is to do
  ansible.builtin.set_fact:
    __berth_acting: "{{ __berth_has_work and not __berth_dry_run }}"
    __berth_ha_switching: "{{ __berth_ha_hosts }}"
