---
# A role's first task. Import it ahead of any block with `module_defaults`, which need the variables that it checks.
- name: Check the variables
  berth.placement._begin:
    refuse: "{{ __berth_refusals | default([]) }}"
  register: __berth_begun
  run_once: true  # noqa: run-once[task] The README rules out the free strategy.
