---
# Options for every module.
__berth_site: >-
  {{ berth_connection | berth.placement.from_text('berth_connection')
     | combine({'policy': berth_policy | berth.placement.from_text('berth_policy')}) }}

# Options for the modules that change something.
__berth_limits:
  concurrency: "{{ berth_concurrency | int }}"
  wait_timeout: "{{ berth_wait_timeout | int }}"
  lease_wait: "{{ berth_lease_wait | int }}"

__berth_dry_run: "{{ __berth_begun.dry_run }}"

# When the playbook is one of Berth's own, its folder holds nothing of the user's.
__berth_hook_folders: >-
  {{ [playbook_dir, '.'] | map('realpath') | unique
     | reject('eq', (role_path ~ '/../../playbooks') | realpath) | list }}

# For each of the role's __berth_hooks, its file, or '' if there is no such file.
__berth_hook_files: >-
  {%- set files = {} -%}
  {%- for hook, path in __berth_hooks.items() -%}
  {%- set found = __berth_hook_folders | product([path | default('', true) | string | expanduser]) | map('path_join') | select('file') -%}
  {%- set _ = files.update({hook: found | first | default('')}) -%}
  {%- endfor -%}
  {{ files }}
__berth_missing_hooks: |-
  {% for hook, path in __berth_hooks.items() if path and not __berth_hook_files[hook] %}
  {{ hook }}: there is no file '{{ path }}'. A relative path is looked for in {{ __berth_hook_folders | join(', then in ') }}
  {% endfor %}

# Modules refuse a damaged name by themselves. This is for __berth_handed_on, which hooks and commands will see first.
__berth_damage: >-
  {{ __berth_damage_message if (__berth_handed_on | to_json is search('[*]{8}|VALUE_SPECIFIED_IN_NO_LOG_PARAMETER')) else '' }}
__berth_damage_message: >-
  A name that the next tasks need comes from a damaged result. Ansible stars out a password, token or key wherever
  its text occurs in a result, even inside a name. Use one that occurs in no name, or give it in an environment variable

__berth_has_hooks: "{{ __berth_hooks.values() | select | list is truthy }}"
__berth_move_hooks: "{{ berth_before_move is truthy or berth_after_move is truthy }}"
__berth_in_stages: "{{ __berth_move_hooks and __berth_preview.stages is truthy }}"
__berth_poll_seconds: 3

# What a hook is told of __berth_call. A host that find_hosts.yml passed and has no entry for goes by its own name.
__berth_hook_host: "{{ __berth_found.decided.hosts.get(berth_host_name, berth_host_name) }}"
__berth_hook_vm: "{{ __berth_call.0 | combine({'inventory_name': __berth_found.decided.vms.get(__berth_call.0.id)}) }}"
__berth_hook_site: "{{ __berth_preview.plan.site }}"
__berth_hook_vms: >-
  {{ __berth_preview.stages | map(attribute='vms') | flatten + __berth_preview.left_to_ha | default([])
     if __berth_move_hooks else [] }}

__berth_saved_plan: "{{ berth_plan | berth.placement.from_text('berth_plan') }}"
__berth_pending_steps: >-
  {{ __berth_preview.plan.steps
     | selectattr('id', 'in', __berth_preview.stages | map(attribute='steps') | flatten) | list }}
__berth_acting: "{{ __berth_checked.noted.acting }}"
__berth_ha_switching: "{{ __berth_checked.noted.ha_switching }}"
__berth_outcome: "{{ __berth_result | combine({'changed': true}) if __berth_acting else __berth_preview }}"

# Of the role's __berth_to_release, the hosts that drain/tasks/release.yml released, or would. The rest are not Berth's.
__berth_let_go: >-
  {{ (__berth_release.plan.steps + __berth_release.plan.blockers) | map(attribute='host')
     | select('in', __berth_to_release) | unique | sort if __berth_to_release else [] }}
__berth_let_go_notes: >-
  {{ __berth_let_go | map('regex_replace', '$', ': then release it' if __berth_dry_run else ' is released') | list
     + __berth_to_release | reject('in', __berth_let_go) | map('regex_replace', '$', __berth_not_ours) | list }}
__berth_not_ours: " is not released, since Berth did not allocate it, and is still billed; the module dedicated_host releases it by its id"
