---
- name: Show what is still billed
  berth.placement._tell:
    text: "{{ __berth_bill_notes }}"
