---
- name: Wait for health before the restore
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/health.yml
  vars:
    __berth_health_title: Wait for a healthy return of {{ __berth_finished | join(', ') }}
    __berth_health: >-
      {{ {'hosts': __berth_finished, 'excused_hosts': __berth_unfinished, 'stable_for': berth_stable_for | int,
          'booted_after': __berth_tasks_began if __berth_must_reboot is truthy(convert_bool=true) else none} }}

# Extra variables outrank these, so the hosts and the plan also go by names that are not the user's.
- name: Restore {{ __berth_finished | join(', ') }}
  ansible.builtin.include_role:
    name: berth.placement.restore
    rolespec_validate: false
  vars:
    berth_hosts: "{{ __berth_finished }}"
    berth_owner: "{{ __berth_rolling_owner }}"
    __berth_only_hosts: "{{ __berth_finished }}"
    __berth_saved_plan: {}
