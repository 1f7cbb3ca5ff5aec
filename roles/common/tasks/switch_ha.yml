---
# No API call does this.
- name: Ask HA to switch maintenance mode {{ __berth_ha_wanted | ternary('on', 'off') }}
  ansible.builtin.command:
    argv: [ha-manager, crm-command, node-maintenance, "{{ __berth_ha_wanted | ternary('enable', 'disable') }}", "{{ __berth_node }}"]
  loop: "{{ __berth_ha_switching }}"
  loop_control:
    loop_var: __berth_node
  delegate_to: "{{ __berth_found.decided.ha_delegates[__berth_node] }}"
  become: "{{ berth_ha_become is truthy(convert_bool=true) }}"
  changed_when: true

- name: Wait until HA has switched
  berth.placement.fleet_info:
    inspect: false
    policy: {}
  register: __berth_seen
  until: __berth_seen is succeeded and __berth_in_mode | length == (__berth_ha_switching | length if __berth_ha_wanted else 0)
  retries: "{{ berth_wait_timeout | int // __berth_poll_seconds + 1 }}"
  delay: "{{ __berth_poll_seconds }}"
  delegate_to: localhost
  vars:
    __berth_show: []
    __berth_in_mode: >-
      {{ __berth_seen.fleet.hosts | selectattr('name', 'in', __berth_ha_switching)
         | subelements('cordons', skip_missing=true) | selectattr('1.native') | list }}
    ansible_connection: local
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
