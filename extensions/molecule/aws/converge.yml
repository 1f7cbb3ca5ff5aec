---
- name: Restore one pool, retire another, and provision and drain a third
  hosts: localhost
  gather_facts: false
  vars_files: [vars/site.yml]
  tasks:
    - name: Restore, which releases the host that the drain added
      ansible.builtin.include_role:
        name: berth.placement.restore
      vars:
        berth_hosts: ["{{ pool_hosts.serviced }}"]

    - name: Delete a VM, and release its pool
      ansible.builtin.include_role:
        name: berth.placement.deprovision
      vars:
        berth_delete: [doomed]
        berth_release_hosts: true

    - name: Provision a pool, more VMs than it holds, and one on its own host
      ansible.builtin.include_role:
        name: berth.placement.provision
      vars:
        berth_vms: ["{{ app }}", "{{ db }}"]
        berth_tags: {team: shop}
        berth_host_pools:
          - {name: base, zone: us-east-1a, instance_family: m5, tags: {tier: standing}}

    - name: Drain that pool, which takes one more host
      ansible.builtin.include_role:
        name: berth.placement.drain
      vars:
        berth_hosts: ["{{ pool_hosts.base }}"]
        berth_allow: [restart]
