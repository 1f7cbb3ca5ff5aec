---
- name: Drain pve3, and take it out of the cluster
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.drain
      vars:
        berth_hosts: [pve3]
  tasks:
    - name: Remove the node
      ansible.builtin.uri:
        url: "{{ lab.url }}/lab/remove-node?node=pve3"
        method: POST
        use_proxy: false
