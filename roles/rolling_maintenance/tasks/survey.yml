---
- name: Find out whether this is a dry run
  ansible.builtin.import_tasks: ../../common/tasks/probe.yml

- name: Check that there is something to do on the hosts
  ansible.builtin.assert:
    that: berth_maintenance_tasks is truthy or __berth_dry_run
    fail_msg: "berth_maintenance_tasks: missing; name the task file to run for each host"
    quiet: true

- name: Check that the drains will keep the hosts
  ansible.builtin.assert:
    that: not berth_release_hosts | default(false) is truthy(convert_bool=true)
    fail_msg: "berth_release_hosts: must be false, since a host that is released cannot be maintained"
    quiet: true

- name: Check that the hooks exist
  ansible.builtin.assert:
    that: __berth_hook_file is truthy
    fail_msg: >-
      {{ __berth_hook }}: there is no file '{{ __berth_hooks[__berth_hook] }}'.
      A relative path is looked for in {{ __berth_hook_folders | join(', then in ') }}
    quiet: true
  loop: "{{ __berth_hooks | dict2items | selectattr('value') | map(attribute='key') | list }}"
  loop_control:
    loop_var: __berth_hook

- name: Read the site
  berth.placement.fleet_info:
    inspect: false
  register: __berth_survey
  delegate_to: localhost
  vars:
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

- name: Check the names
  ansible.builtin.import_tasks: ../../common/tasks/intact.yml
  vars:
    __berth_handed_on: "{{ __berth_known if __berth_candidates | reject('in', __berth_known) | list else __berth_candidates }}"

- name: Check that the hosts exist
  ansible.builtin.assert:
    that: __berth_unknown is falsy
    fail_msg: "berth_hosts: no host is named {{ __berth_unknown | join(' or ') }}; there are {{ __berth_known[:40] | join(', ') }}"
    quiet: true
  vars:
    __berth_unknown: "{{ __berth_candidates | reject('in', __berth_known) | list }}"
