---
__berth_named_for_deletion: "{{ {'wanted': berth_delete, 'entries': berth_vms} }}"

# The options of each call of dedicated_host.
__berth_releases: >-
  {{ ([{'host_ids': __berth_result.emptied_hosts}] if __berth_result.emptied_hosts else []) + berth_host_pools
     if berth_release_hosts is truthy(convert_bool=true) else [] }}

# Registered results outlive a role, so __berth_release may be an earlier run's unless there were calls to make.
__berth_released: >-
  {{ (__berth_release.results | map(attribute='plan.steps') | flatten | selectattr('action', 'eq', 'release_host')
      | map(attribute='host') | list + (__berth_result.emptied_hosts if __berth_dry_run else [])) | unique | sort
     if __berth_releases else [] }}

__berth_bill_notes: >-
  {{ [] if berth_release_hosts is truthy(convert_bool=true) else __berth_result.emptied_hosts
     | map('regex_replace', '$', ' is left empty and still billed; berth_release_hosts releases it') | list }}
