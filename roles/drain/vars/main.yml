---
__berth_maintenance:
  hosts: "{{ __berth_only_hosts | default(berth_hosts) }}"  # a wave of rolling_maintenance
  state: drained
  owner: "{{ berth_owner }}"
  reason: "{{ berth_reason }}"
  allow: "{{ berth_allow }}"
  vms: "{{ berth_replacements | berth.placement.from_text('berth_replacements', []) }}"
  make_room: "{{ berth_make_room is truthy(convert_bool=true) }}"
  tags: "{{ berth_tags }}"
  host_offers: "{{ berth_host_offers }}"
  checks_readiness: "{{ berth_after_move is truthy }}"
  all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) }}"
  native_maintenance: "{{ berth_ha_maintenance is truthy(convert_bool=true) }}"

# As the module reads them: from a list or from text, in any letter case.
__berth_consents: "{{ [berth_allow] | flatten | join(',') | lower | regex_findall('[a-z_]+') }}"

# Jinja evaluates each variable that a template names, even in a branch that is not taken. A lookup waits its turn,
# so that a drain which rebuilds nothing does not need the files and secrets that berth_vms may read.
__berth_default_replacements: >-
  {{ lookup('ansible.builtin.vars', 'berth_vms')
     if 'replace' in __berth_consents and query('ansible.builtin.varnames', '^berth_vms$') else [] }}

__berth_hooks:
  berth_before_drain: "{{ berth_before_drain }}"
  berth_before_move: "{{ berth_before_move }}"
  berth_after_move: "{{ berth_after_move }}"

# Whether the hosts' names go from a result to something else. A plain drain takes them from berth_hosts alone.
__berth_names_hosts: >-
  {{ berth_before_drain is truthy or __berth_ha_hosts is truthy or __berth_releasing }}

__berth_host_of_vm: "{{ berth_vm.host }}"

__berth_not_in_ha_mode: >-
  {{ __berth_preview.hosts | rejectattr('native_maintenance') | map(attribute='name') | list
     if berth_ha_maintenance is truthy(convert_bool=true) else [] }}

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

__berth_leaves_to_ha: "{{ __berth_ha_switching is truthy or __berth_ha_guests is truthy }}"
__berth_needs_hosts: "{{ __berth_pending_steps | selectattr('action', 'in', ['add_host', 'await_host']) | list is truthy }}"
__berth_releasing: "{{ berth_release_hosts is truthy(convert_bool=true) }}"

# The hosts as the drain leaves them. That holds in a dry run too, and after an earlier run that did all the moves.
__berth_to_release: >-
  {{ __berth_outcome.hosts | selectattr('state', 'eq', 'drained') | rejectattr('vms') | map(attribute='name') | list
     if __berth_releasing else [] }}
__berth_release_notes: >-
  {{ __berth_let_go_notes
     + __berth_outcome.hosts | selectattr('vms') | map(attribute='name')
       | map('regex_replace', '$', ' keeps VMs, so it is not released and is still billed') | list }}
__berth_after_release:
  changed: true
  hosts: >-
    {{ (__berth_outcome.hosts | rejectattr('name', 'in', __berth_let_go) | list
        + __berth_outcome.hosts | selectattr('name', 'in', __berth_let_go) | map('combine', {'state': 'released'}) | list)
       | sort(attribute='name') }}
