---
- name: Wait for health before the drain
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/health.yml
  vars:
    __berth_health_title: Wait until the site can spare {{ __berth_wave | join(', ') }}
    __berth_health: "{{ __berth_fit_to_begin }}"

# Extra variables outrank these, so the hosts and the plan also go by names that are not the user's.
- name: Drain {{ __berth_wave | join(', ') }}
  ansible.builtin.include_role:
    name: berth.placement.drain
    rolespec_validate: false
  vars:
    berth_hosts: "{{ __berth_wave }}"
    berth_owner: "{{ __berth_rolling_owner }}"
    berth_all_or_nothing: true
    __berth_only_hosts: "{{ __berth_wave }}"
    __berth_saved_plan: {}

- name: Check that the hosts are empty
  berth.placement._tell:
    refuse: "{{ '' if berth_drain_result.complete and __berth_drained == __berth_wave | sort else __berth_incomplete }}"
    code: not_drained
  vars:
    __berth_drained: "{{ berth_drain_result.hosts | selectattr('state', 'eq', 'drained') | map(attribute='name') | sort }}"
    __berth_incomplete: The drain of {{ __berth_wave | join(', ') }} is incomplete, so berth_maintenance_tasks was not run

# A drain can take an hour, in which another host may have failed.
- name: Wait for health before the tasks
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/health.yml
  vars:
    __berth_health_title: Check that the site can still spare {{ __berth_wave | join(', ') }}
    __berth_health: "{{ __berth_fit_to_begin }}"

- name: Note the time
  ansible.builtin.set_fact:
    __berth_tasks_began: "{{ now().timestamp() }}"

- name: Run the hook berth_maintenance_tasks
  ansible.builtin.import_tasks: ../../common/tasks/hook.yml
  vars:
    __berth_hook: berth_maintenance_tasks
    __berth_subjects: "{{ __berth_wave }}"

- name: Bring the hosts back
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/restore.yml
  vars:
    __berth_finished: "{{ __berth_wave }}"
    __berth_unfinished: []
    __berth_must_reboot: "{{ berth_expect_reboot }}"

- name: Give up noout
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/health.yml
  vars:
    __berth_health_title: Clear noout
    __berth_health: {check_ceph: false, noout: false}
  when: berth_ceph_noout is truthy(convert_bool=true) or __berth_wave[0] in __berth_resumed
