---
# In a dry run the VMs are still there, and `keep_occupied` would warn of hosts that are going to be empty.
# So there the module is left to refuse, and its plan says which hosts are empty already.
- name: Release each pool's empty hosts
  berth.placement.dedicated_host:
    name: "{{ __berth_pool.name | default(omit) }}"
    host_ids: "{{ __berth_pool.host_ids | default(omit) }}"
    state: absent
    allocated_only: true
    keep_occupied: "{{ not __berth_dry_run }}"
  loop: "{{ __berth_releases }}"
  loop_control:
    loop_var: __berth_pool
    label: "{{ __berth_pool.name | default('emptied hosts') }}"
  register: __berth_release
  failed_when:
    - __berth_release is failed
    - not (__berth_dry_run and __berth_release.error.code | default('') == 'blocked')
  vars:
    __berth_show: "{{ [] if __berth_dry_run else ['failure'] }}"

- name: Show what is released
  berth.placement._tell:
    text: >-
      {{ __berth_released | map('regex_replace', '$', ': then release it' if __berth_dry_run else ' is released') | list
         or ['No host is empty.'] }}
  changed_when: __berth_dry_run and __berth_released is truthy
