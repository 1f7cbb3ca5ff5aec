---
__berth_maintenance:
  hosts: "{{ berth_hosts }}"
  state: drained
  owner: "{{ berth_owner }}"
  reason: "{{ berth_reason }}"
  allow: "{{ berth_allow }}"
  all_or_nothing: "{{ berth_all_or_nothing | bool }}"
  native_maintenance: "{{ berth_ha_maintenance | bool }}"

__berth_hooks:
  berth_before_drain: "{{ berth_before_drain }}"
  berth_before_move: "{{ berth_before_move }}"
  berth_after_move: "{{ berth_after_move }}"

__berth_host_of_vm: "{{ berth_vm.host }}"

__berth_not_in_ha_mode: >-
  {{ __berth_preview.hosts | rejectattr('native_maintenance') | map(attribute='name') | list
     if berth_ha_maintenance | bool else [] }}

# After a partial drain HA would move the very guests that Berth may not, so its mode stays off.
__berth_ha_hosts: "{{ [] if __berth_preview.plan.blockers else __berth_not_in_ha_mode }}"
__berth_ha_notes: >-
  {{ __berth_not_in_ha_mode | map('regex_replace', '$', ': then switch on HA maintenance mode' if __berth_ha_hosts
     else ': HA maintenance mode stays off while there are blockers') | list }}

# The guests that HA moves in this run. It chooses their hosts, so `to` is not known.
__berth_ha_guests: >-
  {{ __berth_preview.left_to_ha
     | rejectattr('host', 'in', [] if __berth_ha_hosts else __berth_not_in_ha_mode)
     | map('combine', {'to': none, 'action': 'move', 'mode': 'ha'}) | list }}

__berth_has_work: "{{ __berth_preview.stages is truthy or __berth_ha_hosts is truthy or __berth_ha_guests is truthy }}"
