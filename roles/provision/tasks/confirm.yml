---
- name: Confirm the members of each control plane
  berth.placement.cp_tag:
    cluster: "{{ __berth_plane.key }}"
    vms: "{{ __berth_plane.value }}"
  loop: "{{ __berth_result.control_planes | dict2items | selectattr('value') | list }}"
  loop_control:
    loop_var: __berth_plane
    label: "{{ __berth_plane.key }}"
  vars:
    __berth_show: [failure]
