---
- name: Verify the hosts and their VMs
  hosts: localhost
  gather_facts: false
  vars:
    hostname: "{{ vms | select('match', 'cp-1-') | first }}"
    new: "{{ vms[hostname] }}"
  tasks:
    - name: Read the lab
      ansible.builtin.set_fact:
        vms: "{{ lab_state.vms }}"
        vm_hosts: "{{ lab_state.hosts }}"

    - name: The workers and the old cp-1 are gone, from the hypervisors too
      ansible.builtin.assert:
        that:
          - vms | sort == [hostname, 'cp-2', 'cp-3', 'legacy-1', 'legacy-2', 'legacy-3', 'spare-1']
          - lab_state.orphans == []

    - name: The restore lifted the cordon, and powered on only the VMs that the drain had powered off
      ansible.builtin.assert:
        that:
          - vm_hosts['lxd-host-1'].machine_tags == []
          - "['cp-3', 'legacy-1'] | map('extract', vms, 'power_offs') | list == [1, 1]"
          - "['cp-3', 'legacy-1', 'spare-1'] | map('extract', vms, 'power') | list == ['on', 'on', 'off']"

    - name: The drain cordoned lxd-host-2, and powered off the VM that has no entry
      ansible.builtin.assert:
        that:
          - vm_hosts['lxd-host-2'].machine_tags is truthy
          - vms['legacy-2'].power == 'off'
          - vms['legacy-3'].power_offs == 0

    - name: The new member runs elsewhere, was built from the entry, and belongs to the control plane
      ansible.builtin.assert:
        that:
          - new.power == 'on' and new.host != 'lxd-host-2'
          - new.user_data is truthy and new.user_data == vms['cp-2'].user_data
          - "'maas-lxd-wlc-k8s' in new.tags"

    - name: The readiness tasks ran once, with the new VM deployed and the old one still up
      ansible.builtin.assert:
        that: hook_calls == ['cp-1 is on, ' ~ new.system_id ~ ' is Deployed']
