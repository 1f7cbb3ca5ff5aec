---
# Options for every module.
__berth_site: "{{ berth_connection | combine({'policy': berth_policy}) }}"

# Options for the modules that change something.
__berth_limits:
  concurrency: "{{ berth_concurrency | int }}"
  wait_timeout: "{{ berth_wait_timeout | int }}"
  lease_wait: "{{ berth_lease_wait | int }}"

__berth_dry_run: "{{ __berth_probe is skipped }}"

# When the playbook is one of Berth's own, its folder holds nothing of the user's.
__berth_hook_folders: >-
  {{ [playbook_dir, '.'] | map('realpath') | unique
     | reject('eq', (role_path ~ '/../../playbooks') | realpath) | list }}

# The file of the hook whose variable __berth_hook names, or '' if there is no such file.
__berth_hook_file: >-
  {{ __berth_hook_folders | product([__berth_hooks[__berth_hook] | default('', true) | expanduser])
     | map('path_join') | select('file') | first | default('') }}

__berth_move_hooks: "{{ berth_before_move is truthy or berth_after_move is truthy }}"
__berth_poll_seconds: 3

__berth_saved_plan: "{{ berth_plan | default({}, true) }}"
__berth_pending_steps: >-
  {{ __berth_preview.plan.steps
     | selectattr('id', 'in', __berth_preview.stages | map(attribute='steps') | flatten) | list }}
__berth_outcome: "{{ __berth_result | combine({'changed': true}) if __berth_acting else __berth_preview }}"
