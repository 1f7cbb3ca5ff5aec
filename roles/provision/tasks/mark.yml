---
# Before placement, so that it spreads the new members around them.
- name: Mark existing VMs as control-plane members
  berth.placement.cp_tag:
    cluster: "{{ __berth_plane.key }}"
    vms: "{{ __berth_plane.value }}"
  loop: "{{ __berth_planes | dict2items }}"
  loop_control:
    loop_var: __berth_plane
    label: "{{ __berth_plane.key }}"
  vars:
    __berth_show: [failure]
