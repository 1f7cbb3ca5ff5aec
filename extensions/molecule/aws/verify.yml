---
- name: Verify the hosts and their VMs, and take everything down
  hosts: localhost
  gather_facts: false
  vars_files: [vars/site.yml]
  vars:
    apps: "{{ ['app-1', 'app-2', 'app-3'] | map('extract', vms) | list }}"
    added: "{{ apps | map(attribute='host') | unique | list }}"
  tasks:
    - name: Read the lab
      ansible.builtin.set_fact:
        vms: "{{ lab_state.instances }}"
        ec2_hosts: "{{ lab_state.hosts }}"

    - name: The restore took the VM home, and the deleted VM is gone
      ansible.builtin.assert:
        that:
          - vms | sort == ['app-1', 'app-2', 'app-3', 'db', 'returning']
          - vms.values() | map(attribute='state') | unique | list == ['running']
          - vms.returning.host == pool_hosts.serviced and vms.returning.stops == 2

    - name: The drain restarted the pool's VMs once, and the three now share two added hosts
      ansible.builtin.assert:
        that:
          - apps | map(attribute='stops') | unique | sort == [0, 1]
          - added | length == 2 and pool_hosts.base not in added

    - name: The database has a host to itself, and every host has its tags
      ansible.builtin.assert:
        that:
          - ec2_hosts[vms.db.host].instance_type == 'r5.large'
          - ec2_hosts[vms.db.host].tags.licence == 'sql'
          - ec2_hosts[vms.db.host].tags.team == vms.db.tags.team == 'shop'
          - added | map('extract', ec2_hosts, ['tags', 'tier']) | list == ['extra', 'extra']
          - ec2_hosts[pool_hosts.base].tags.tier == 'standing'

    - name: Only those hosts are billed, and only two others were ever bought
      ansible.builtin.assert:
        that:
          - billed == (added + [vms.db.host, pool_hosts.base, pool_hosts.serviced]) | sort
          - ec2_hosts | length == 7

    - name: Delete every VM, and release the pools
      ansible.builtin.include_role:
        name: berth.placement.deprovision
      vars:
        berth_vms: ["{{ app }}", db, returning]
        berth_delete: all
        berth_host_pools: [{name: base}]
        berth_release_hosts: true

    - name: No host is billed
      ansible.builtin.assert:
        that:
          - lab_state.instances == {}
          - billed == []
