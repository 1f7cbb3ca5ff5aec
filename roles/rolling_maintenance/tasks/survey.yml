---
# An override that matches nothing must not keep a rerun from restoring hosts. It is refused when the waves are planned.
- name: Excuse the overrides while the site is read
  berth.placement._tell:
    decide: optional_overrides
    given:
      policy: "{{ berth_policy }}"
      kinds: [host_overrides, vm_overrides]
  register: __berth_excused

- name: Read the site
  berth.placement.fleet_info:
    inspect: false
    policy: "{{ __berth_excused.decided }}"
  register: __berth_survey
  delegate_to: localhost
  vars:
    __berth_show: [failure]
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

# The owner is a fact because, inside the roles `drain` and `restore`, berth_owner has their default.
- name: Note the hosts
  ansible.builtin.set_fact:
    __berth_rolling_owner: "{{ berth_owner }}"
    __berth_resumed: "{{ __berth_left_drained }}"
    __berth_candidates: "{{ __berth_left_drained + __berth_wanted | reject('in', __berth_left_drained) | list }}"
    __berth_done: []

- name: Check the hosts and their tasks
  berth.placement._tell:
    refuse:
      - "{{ __berth_damage or (__berth_no_such_host if __berth_unknown else '') }}"
      - "{{ '' if berth_maintenance_tasks or __berth_dry_run else __berth_no_tasks }}"
  vars:
    __berth_unknown: "{{ __berth_candidates | reject('in', __berth_known) | list }}"
    __berth_handed_on: "{{ __berth_known if __berth_unknown else __berth_candidates }}"
    __berth_no_such_host: >-
      berth_hosts: no host is named {{ __berth_unknown | join(' or ') }}; there are {{ __berth_known[:40] | join(', ') }}
    __berth_no_tasks: "berth_maintenance_tasks: missing; name the task file to run for each host"

- name: Find the hosts
  ansible.builtin.import_tasks: ../../common/tasks/find_hosts.yml
  vars:
    __berth_hook_site: "{{ __berth_fleet.site }}"
    __berth_hook_hosts: "{{ __berth_candidates }}"
    __berth_hook_vms: []
    __berth_switched_hosts: "{{ __berth_candidates if berth_ha_maintenance is truthy(convert_bool=true) else [] }}"
