---
- name: Ensure each pool's hosts
  berth.placement.dedicated_host:
    name: "{{ __berth_pool.name }}"
    count: "{{ __berth_pool['count'] | default(omit) }}"
    zone: "{{ __berth_pool.zone | default(omit) }}"
    instance_type: "{{ __berth_pool.instance_type | default(omit) }}"
    instance_family: "{{ __berth_pool.instance_family | default(omit) }}"
    tags: "{{ __berth_pool.tags | default(omit) }}"
    auto_placement: "{{ __berth_pool.auto_placement | default(omit) }}"
    host_recovery: "{{ __berth_pool.host_recovery | default(omit) }}"
    host_maintenance: "{{ __berth_pool.host_maintenance | default(omit) }}"
  loop: "{{ berth_host_pools }}"
  loop_control:
    loop_var: __berth_pool
    label: "{{ __berth_pool.name }}"
  register: __berth_pools
  vars:
    __berth_show: [outcome, failure]

- name: Excuse the overrides for hosts that a dry run has not allocated
  berth.placement._tell:
    decide: optional_overrides
    given:
      policy: "{{ berth_policy }}"
      kinds: [host_overrides]
  register: __berth_excused
