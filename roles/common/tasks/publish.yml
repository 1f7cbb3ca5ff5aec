---
# A real run publishes an empty plan, or the one that it spent would flow on into later jobs of a workflow.
- name: Publish the plan for a later job
  ansible.builtin.set_stats:
    data:
      berth_plan: "{{ __berth_made_plan if __berth_dry_run else {} }}"
    aggregate: false
