---
# Only names matter here, and an override may be for VMs that an earlier run has deleted.
- name: Read the site's VMs
  berth.placement.fleet_info:
    inspect: false
    policy: {}
  register: __berth_survey
  vars:
    __berth_show: [failure]

- name: Find the VMs to delete
  berth.placement._tell:
    decide: deletions
    given: "{{ __berth_named_for_deletion | combine({'on_site': __berth_survey.fleet.vms}) }}"
  register: __berth_deletions

- name: Show the names that no VM has
  berth.placement._tell:
    text: "{{ __berth_deletions.decided.absent | map('regex_replace', '^', 'There is no VM named ') | list }}"
