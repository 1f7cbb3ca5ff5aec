---
# A VM that check mode has not made has no id. A next play would find nobody, or somebody else, at its address.
__berth_existing_vms: "{{ __berth_result.vms | selectattr('id') | list }}"

# The groups of the VM in __berth_vm. A group's name must also be valid as a variable's.
__berth_groups: >-
  {{ ([berth_group] + __berth_vm.groups
      + (['control_plane_' ~ __berth_vm.control_plane] if __berth_vm.control_plane else []))
     | map('regex_replace', '[^A-Za-z0-9_]', '_') | map('regex_replace', '^(?=[0-9])', '_') | list }}
