---
__berth_hooks:
  berth_maintenance_tasks: "{{ berth_maintenance_tasks }}"
  berth_done_check: "{{ berth_done_check }}"
  berth_before_drain: "{{ berth_before_drain }}"
  berth_before_move: "{{ berth_before_move }}"
  berth_after_move: "{{ berth_after_move }}"
  berth_after_restore: "{{ berth_after_restore }}"

__berth_health_defaults:
  owner: "{{ berth_owner }}"
  ignore_warnings: "{{ berth_ceph_ignore_warnings }}"
  wait_timeout: "{{ berth_wait_timeout | int }}"
  lease_wait: "{{ berth_lease_wait | int }}"

# A survey sends '' for no answer. An empty list is an answer: a group with no members must not mean every host.
__berth_all_hosts: "{{ berth_hosts | default('') in ['', none] }}"
__berth_named_hosts: >-
  {{ [berth_hosts | from_json if __berth_hosts_are_json else berth_hosts | default('')]
     | flatten | join(',') | replace(__berth_line_break, ',') | split(',')
     | map('trim') | select | unique(true) | list }}
__berth_hosts_are_json: "{{ berth_hosts | default('') is string and berth_hosts | default('') | trim | first | default('') == '[' }}"
__berth_line_break: "\n"

# Where the hosts stood when the run began.
__berth_fleet: "{{ __berth_survey.fleet }}"
__berth_known: "{{ __berth_fleet.hosts | map(attribute='name') | list }}"
__berth_usable: >-
  {{ __berth_fleet.hosts | rejectattr('off_limits', 'defined') | map(attribute='name')
     | reject('in', __berth_fleet.released | default([])) | list }}
__berth_wanted: "{{ __berth_usable | select('in', __berth_online) | list if __berth_all_hosts else __berth_named_hosts }}"
__berth_online: "{{ __berth_fleet.hosts | selectattr('online') | map(attribute='name') | list }}"
__berth_left_drained: >-
  {{ __berth_fleet.hosts | subelements('cordons', skip_missing=true) | rejectattr('1.native')
     | selectattr('1.owner', 'eq', berth_owner | string | trim) | map(attribute='0.name') | list }}

# A restore lifts the cordon first. If it then fails, only the marks of the VMs show that it has more to do.
__berth_awaited: >-
  {{ __berth_fleet.vms | map(attribute='marks.home', default='') | list
     + __berth_fleet.vms | map(attribute='marks.stopped_for', default='') | list }}
__berth_half_restored: >-
  {{ __berth_fleet.hosts | selectattr('online') | rejectattr('cordoned') | map(attribute='name')
     | select('in', __berth_awaited) | list }}

__berth_to_do: "{{ __berth_candidates | reject('in', __berth_done) | list }}"
__berth_unfinished: "{{ __berth_resumed | reject('in', __berth_done) | list }}"

# A host that an earlier run left broken may be why Ceph is unwell, and its tasks may be the cure.
# Any boot will do here: it makes a provider that cannot tell say so now, and not after the tasks.
# One expression, since older versions of ansible-core turn a template that gives none into ''.
__berth_fit_to_begin: >-
  {{ {'hosts': __berth_wave | reject('in', __berth_resumed) | list,
      'excused_hosts': __berth_wave | select('in', __berth_resumed) | list,
      'booted_after': 0 if berth_expect_reboot is truthy(convert_bool=true) else none,
      'noout': true if berth_ceph_noout is truthy(convert_bool=true) else none} }}
