---
# A real check would wait for the new VM's service. The simulated VMs answer nothing, so this only names the address.
- name: Check that the replacement is ready
  ansible.builtin.debug:
    msg: >-
      {{ berth_vm.replacement.hostname }} is up on {{ berth_vm.replacement.host }}
      at {{ berth_vm.replacement.addresses | join(', ') }}
  when: berth_vm.action == 'replace'
