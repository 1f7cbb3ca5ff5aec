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

# Other goals empty no host, so one berth_release_hosts can serve a whole inventory.
__berth_releasing: "{{ berth_release_hosts | bool and berth_goal == 'pack' }}"
__berth_emptied: "{{ __berth_outcome.emptied if __berth_releasing | bool else [] }}"
