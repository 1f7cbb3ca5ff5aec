---
# Runs the plan stage by stage, with the move hooks around each.
# A plain loop carries on after an item fails. A loop of includes does not: it queues tasks, which stop at a failure.
- name: Take the plan in stages
  ansible.builtin.include_tasks: "{{ role_path | dirname }}/common/tasks/{{ 'stage' if __berth_stage.vms else 'apply' }}.yml"
  loop: "{{ __berth_preview.stages }}"
  loop_control:
    loop_var: __berth_stage
    label: "{{ __berth_title }}"
  vars:
    __berth_apply: "{{ role_path | dirname }}/common/tasks/apply.yml"
    __berth_steps: "{{ __berth_preview.plan.steps | selectattr('id', 'in', __berth_stage.steps) | list }}"
    __berth_names: "{{ (__berth_stage.vms or __berth_preview.hosts) | map(attribute='name') | join(', ') }}"
    # A stage has no steps when an earlier run built the replacement, and only its hooks are left.
    __berth_verb: "{{ __berth_steps[0].action if __berth_steps else 'find' }}"
    __berth_phrases:
      find: Find the replacement for {{ __berth_names }}
      create: Build a replacement for {{ __berth_names }}
      delete: Delete the old {{ __berth_steps | selectattr('action', 'eq', 'delete') | map(attribute='vm') | join(', ') }}
      await_host: Wait for {{ __berth_steps | selectattr('action', 'eq', 'await_host') | map(attribute='host') | join(', ') }}
      release_host: Release {{ __berth_steps | selectattr('action', 'eq', 'release_host') | map(attribute='host') | join(', ') }}
    __berth_title: "{{ __berth_phrases.get(__berth_verb, __berth_verb | capitalize ~ ' ' ~ __berth_names) }}"
