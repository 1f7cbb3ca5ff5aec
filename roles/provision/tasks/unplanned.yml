---
- name: Say why the VMs have no plan
  berth.placement._tell:
    text: "{{ __berth_unplanned.summary }}"
