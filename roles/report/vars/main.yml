---
__berth_report_steps: "{{ __berth_saved_plan.steps | default([]) }}"
__berth_report_rebuilds: >-
  {{ (__berth_report_steps | selectattr('reason', 'defined') | selectattr('reason', 'eq', 'replace') | list is truthy)
     if __berth_saved_plan else 'replace' in berth_allow | default([]) | string | lower }}
__berth_report_provisions: "{{ __berth_report_steps | selectattr('action', 'in', ['create', 'tag']) | list is truthy }}"

# berth_vms may read files and secrets, so it is looked up only for a page that needs its sizes.
__berth_report_entries: >-
  {{ (berth_replacements | default([]) if __berth_report_rebuilds else [])
     or (lookup('ansible.builtin.vars', 'berth_vms', default=[]) if __berth_report_rebuilds or __berth_report_provisions else []) }}
