---
# A saved plan has chosen already, and a fresh choice might differ from it.
# Only `vm` may refuse, since it can make room: it waits for other runs, and releases idle hosts.
- name: Choose a host for each VM
  berth.placement.vm_host_select:
    vms: "{{ __berth_vms }}"
    tags: "{{ berth_tags }}"
    host_offers: "{{ berth_host_offers }}"
    all_or_nothing: "{{ berth_all_or_nothing is truthy(convert_bool=true) }}"
  register: __berth_preview
  failed_when: false
  when: not __berth_awaits_pools
  vars:
    __berth_show: [outcome]
