---
# The opening of a drain or a restore. It changes nothing, and fails if the run could not finish.
- name: Make and show the plan
  ansible.builtin.import_tasks: ../../common/tasks/preview.yml

- name: Check that the plan can be followed
  berth.placement._tell:
    refuse: "{{ __berth_damage if __berth_will_act else '' }}"
    text: "{{ __berth_ha_notes }}"
    # These answers must not change when the role plans again.
    note:
      acting: "{{ __berth_will_act }}"
      ha_switching: "{{ __berth_ha_hosts }}"
  register: __berth_checked
  changed_when: __berth_dry_run and __berth_ha_hosts is truthy
  vars:
    __berth_will_act: "{{ __berth_has_work and not __berth_dry_run }}"
