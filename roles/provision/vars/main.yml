---
__berth_vms: "{{ berth_vms | berth.placement.from_text('berth_vms', []) }}"
__berth_planes: "{{ berth_control_planes | berth.placement.from_text('berth_control_planes') }}"

# A VM that check mode has not made has no id. A next play would find nobody, or somebody else, at its address.
__berth_existing_vms: "{{ __berth_result.vms | selectattr('id') | list }}"

# The groups of the VM in __berth_vm. A group's name must also be valid as a variable's.
__berth_groups: >-
  {{ ([berth_group] + __berth_vm.groups
      + (['control_plane_' ~ __berth_vm.control_plane] if __berth_vm.control_plane else []))
     | map('regex_replace', '[^A-Za-z0-9_]', '_') | map('regex_replace', '^(?=[0-9])', '_') | list }}

# Registered results outlive a role, so __berth_pools may be an earlier run's unless there are pools.
__berth_pools_changed: "{{ berth_host_pools is truthy and __berth_pools is changed }}"

# A dry run leaves the pools as they are. A plan for the VMs would then buy hosts beside them, or use ones that go.
__berth_awaits_pools: "{{ __berth_dry_run and __berth_pools_changed }}"
__berth_unplanned:
  plan: {}
  placements: {}
  steps: []
  hosts: []
  vms: "{{ __berth_existing_vms }}"
  summary: |-
    The pools change first, and the VMs are planned after that, so there is no plan for them yet.
    Any warning that a VM does not fit is about the hosts as they are now.
    A real run may add hosts too, for berth_host_offers and own_host.
    To see that beforehand, make the pools with `berth_vms: []`, and check again.

__berth_provisioned: >-
  {{ __berth_result | combine(__berth_unplanned if __berth_awaits_pools else {},
                              {'changed': true} if __berth_pools_changed else {}) }}
