---
# A host may still be rebooting, and the hooks will want to reach it. Or it is off, and the hooks are what starts it.
- name: Wait for the hosts that were left drained
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/health.yml
  vars:
    __berth_health_title: Give the hosts that were left drained time to come up
    __berth_may_time_out: true
    __berth_health:
      hosts: "{{ __berth_resumed }}"
      check_ceph: false
      wait_timeout: "{{ [berth_resume_wait | int, berth_wait_timeout | int] | min }}"
  when: __berth_resumed | reject('in', __berth_online) | list is truthy

- name: Ask whether a host is done
  ansible.builtin.include_tasks: "{{ role_path | dirname }}/rolling_maintenance/tasks/done.yml"
  loop: "{{ __berth_candidates if berth_done_check else [] }}"
  loop_control:
    loop_var: __berth_candidate

- name: Restore the hosts that are done
  ansible.builtin.include_tasks: "{{ role_path | dirname }}/rolling_maintenance/tasks/restore.yml"
  vars:
    __berth_finished: "{{ __berth_done | select('in', __berth_resumed + __berth_half_restored) | list }}"
    __berth_must_reboot: false
  when: __berth_finished is truthy

# Whatever berth_ceph_noout says now: an earlier run may have ended between its restore and this.
- name: Give up noout
  ansible.builtin.import_tasks: ../../rolling_maintenance/tasks/health.yml
  vars:
    __berth_health_title: Clear noout, if an earlier run left it set
    __berth_health: {check_ceph: false, noout: false}
  when: __berth_unfinished is falsy
