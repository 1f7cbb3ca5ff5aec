---
__berth_rebalance:
  goal: "{{ berth_goal }}"
  max_moves: "{{ berth_max_moves }}"
  watermark: "{{ berth_watermark }}"
  min_gain: "{{ berth_min_gain }}"
  must_move: "{{ berth_must_move }}"
  allow: "{{ berth_allow }}"

__berth_hooks:
  berth_before_move: "{{ berth_before_move }}"
  berth_after_move: "{{ berth_after_move }}"

__berth_host_of_vm: "{{ berth_vm.host }}"

__berth_moving: "{{ __berth_preview.stages is truthy and not __berth_dry_run }}"
__berth_rebalanced: "{{ __berth_result | combine({'changed': true}) if __berth_moving else __berth_preview }}"

# Other goals empty no host, so one berth_release_hosts can serve a whole inventory.
__berth_releases_emptied: "{{ berth_release_hosts is truthy(convert_bool=true) and berth_goal == 'pack' }}"
__berth_to_release: "{{ __berth_rebalanced.emptied if __berth_releases_emptied else [] }}"
