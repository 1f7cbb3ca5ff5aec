---
# As the module reads them: from a list or from text, in any letter case.
__berth_report_rebuilds: "{{ 'replace' in [berth_allow | default([])] | flatten | join(',') | lower | regex_findall('[a-z_]+') }}"
__berth_report_needs_entries: >-
  {{ berth_plan | string is search('["\x27](create|rules)["\x27]') if berth_plan is truthy else __berth_report_rebuilds }}

# berth_vms may read files and secrets, so it is looked up only for a page that needs its sizes.
__berth_report_entries: >-
  {{ lookup('ansible.builtin.vars', 'berth_vms', default=[]) if __berth_report_needs_entries | bool else [] }}
