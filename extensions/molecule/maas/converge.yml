---
- name: Restore lxd-host-1 and delete the workers
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.restore
      vars:
        berth_hosts: [lxd-host-1]
    - role: berth.placement.deprovision
      vars:
        berth_vms: ["{{ control_plane }}", "{{ workers }}"]
        berth_delete: worker

- name: Drain lxd-host-2 by replacement and shutdown, and provision again
  hosts: localhost
  gather_facts: false
  vars:
    berth_vms: ["{{ control_plane }}"]
  roles:
    - role: berth.placement.drain
      vars:
        berth_hosts: [lxd-host-2]
        berth_allow: [replace, shutdown]
        berth_policy: {shutdown_grace: 0}
        berth_after_move: ../shared/hooks/maas_ready.yml
    - role: berth.placement.provision
  tasks:
    - name: Provisioning changed nothing, and gave the inventory the addresses of the VMs that are there now
      ansible.builtin.assert:
        that:
          - berth_provision_result is not changed
          - groups.cp | sort == ['cp-1', 'cp-2', 'cp-3']
          - groups.cp | map('extract', hostvars, 'ansible_host') | sort == addresses
      vars:
        addresses: >-
          {{ lab_state.vms | dict2items | selectattr('key', 'match', 'cp-')
             | map(attribute='value.ip_addresses') | flatten | sort }}
