---
- name: Build the site that the roles start from
  hosts: localhost
  gather_facts: false
  vars_files: [vars/site.yml]
  module_defaults:
    group/berth.placement.all: "{{ berth_connection }}"
  tasks:
    - name: Nothing of the caller's login to AWS is left
      ansible.builtin.assert:
        that:
          - lookup('ansible.builtin.env', 'AWS_ACCESS_KEY_ID') == lab.access_key
          - lookup('ansible.builtin.env', 'AWS_SECRET_ACCESS_KEY') == lab.secret_key
          - lookup('ansible.builtin.env', 'AWS_ENDPOINT_URL') is match('http://127.0.0.1:')
          - lookup('ansible.builtin.env', 'AWS_EC2_METADATA_DISABLED') == 'true'

    - name: Allocate two pools
      berth.placement.dedicated_host:
        name: "{{ item.key }}"
        zone: "{{ item.value }}"
        instance_type: "{{ half.instance_type }}"
      loop: "{{ {'serviced': returning.zone, 'retired': doomed.zone} | dict2items }}"

    - name: Launch a VM in each
      berth.placement.vm:
        vms: ["{{ returning }}", "{{ doomed }}"]

    - name: Drain one of them onto a new host
      berth.placement.host_maintenance:
        hosts: ["{{ pool_hosts.serviced }}"]
        state: drained
        allow: [restart]
        host_offers: "{{ berth_host_offers }}"
