---
- name: Split the hosts into waves
  berth.placement.maintenance_waves:
    hosts: "{{ __berth_to_do }}"
    max_hosts: "{{ berth_max_hosts | int }}"
    allow: "{{ berth_allow }}"
    make_room: "{{ berth_make_room is truthy(convert_bool=true) }}"
    native_maintenance: "{{ berth_ha_maintenance is truthy(convert_bool=true) }}"
    # As in the role `drain`, berth_vms is not even evaluated unless `replace` is allowed.
    vms: >-
      {{ berth_replacements | default(lookup('ansible.builtin.vars', 'berth_vms')
         if 'replace' in berth_allow | string | lower and query('ansible.builtin.varnames', '^berth_vms$') else [])
         | berth.placement.from_text('berth_replacements', []) }}
    host_offers: "{{ berth_host_offers | default([]) }}"
    owner: "{{ berth_owner }}"
  register: __berth_split
  when: __berth_to_do is truthy
  delegate_to: localhost
  vars:
    __berth_show: [failure]
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"

- name: Keep the waves in berth_rolling_result
  ansible.builtin.set_fact:
    berth_rolling_result:
      waves: "{{ __berth_split.waves | default([]) }}"
      resumed: "{{ __berth_resumed }}"
      skipped: "{{ __berth_done }}"
      offline: "{{ __berth_usable | reject('in', __berth_candidates) | list if __berth_all_hosts else [] }}"

- name: Look at the site's health
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/health.yml
  vars:
    __berth_health_title: See what the first wave would wait for
    __berth_health: "{{ __berth_fit_to_begin }}"
    __berth_wave: "{{ berth_rolling_result.waves[0] }}"
  when: __berth_dry_run and berth_rolling_result.waves is truthy

- name: Show the waves
  berth.placement._tell:
    site: "{{ __berth_fleet | dict2items | selectattr('key', 'in', ['site', 'site_name']) | items2dict }}"
    text: >-
      {{ (__berth_split.summary | default('Nothing to do.')).splitlines()
         + berth_rolling_result.skipped | map('regex_replace', '$', ' is done already') | list
         + berth_rolling_result.offline | map('regex_replace', '$', ' is offline, and is left out') | list
         + (__berth_health_result.summary | default('')).splitlines()
         + (['berth_done_check does not run in check mode'] if __berth_dry_run and berth_done_check else []) }}
  changed_when: __berth_dry_run and berth_rolling_result.waves is truthy
