---
# A run that ends in advice must change nothing, and marking the members is a change.
- name: Look for advice
  berth.placement.vm:
    vms: "{{ __berth_vms }}"
    tags: "{{ berth_tags }}"
    host_offers: "{{ berth_host_offers }}"
    all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) }}"
  check_mode: true
  register: __berth_advice
  changed_when: false
  failed_when: false
  vars:
    __berth_show: []

- name: Fail if somebody has to add hosts first
  berth.placement._tell:
    refuse: "{{ __berth_advice.msg if __berth_advice.error is defined and __berth_advice.advice is defined else '' }}"
    code: "{{ __berth_advice.error.code | default('') }}"
