---
__berth_maintenance:
  hosts: "{{ __berth_only_hosts | default(berth_hosts) }}"  # a wave of rolling_maintenance
  state: in_service
  owner: "{{ berth_owner }}"
  allow: "{{ berth_allow }}"
  return_vms: "{{ berth_return_vms is truthy(convert_bool=true) }}"

__berth_hooks:
  berth_before_move: "{{ berth_before_move }}"
  berth_after_move: "{{ berth_after_move }}"
  berth_after_restore: "{{ berth_after_restore }}"

__berth_host_of_vm: "{{ berth_vm.to | default(berth_vm.host, true) }}"

# Whoever else has cordoned a host counts on HA keeping away from it too.
__berth_held_by_others: >-
  {{ __berth_preview.hosts | subelements('cordons') | rejectattr('1.native')
     | rejectattr('1.owner', 'eq', berth_owner | string | trim) | map(attribute='0.name') | list }}
__berth_ha_hosts: >-
  {{ __berth_preview.hosts | selectattr('native_maintenance') | map(attribute='name')
     | reject('in', __berth_held_by_others) | list if berth_ha_maintenance is truthy(convert_bool=true) else [] }}
__berth_ha_notes: >-
  {{ __berth_ha_hosts
     | map('regex_replace', '$', ': first switch off HA maintenance mode; the returns are planned after that') | list }}

__berth_has_work: "{{ __berth_preview.stages is truthy or __berth_ha_hosts is truthy }}"

# A host counts when only its VMs were left to return, so that a rerun after a failure still reaches the hook.
# For the same reason they all count when nothing was left but to release the hosts that their drain added.
__berth_only_releases: "{{ __berth_pending_steps | map(attribute='action') | unique | list == ['release_host'] }}"
__berth_touched: >-
  {{ __berth_ha_switching + __berth_pending_steps | map(attribute='host', default='') | list
     + __berth_pending_steps | map(attribute='to', default='') | list
     + (__berth_preview.hosts | map(attribute='name') | list if __berth_only_releases else []) }}
__berth_came_back: >-
  {{ __berth_result.hosts | selectattr('state', 'eq', 'in_service') | map(attribute='name')
     | select('in', __berth_touched) | list }}
