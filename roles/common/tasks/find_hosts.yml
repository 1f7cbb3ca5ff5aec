---
# Fails unless it is certain which hosts of the inventory the hooks and ha-manager are to reach.
- name: Find the hosts in the inventory
  berth.placement._tell:
    decide: hook_names
    given:
      site: "{{ __berth_hook_site }}"
      hosts: "{{ __berth_hook_hosts }}"
      vms: "{{ __berth_hook_vms }}"
      ha_hosts: "{{ __berth_switched_hosts }}"
      ha_delegate: "{{ berth_ha_delegate | default('', true) }}"
  register: __berth_found
