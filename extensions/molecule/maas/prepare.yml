---
- name: Build the site that the roles start from
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/berth.placement.all: "{{ berth_connection }}"
  tasks:
    - name: Create a control plane and workers
      berth.placement.vm:
        vms: ["{{ control_plane }}", "{{ workers }}"]

    - name: Drain lxd-host-1 by shutdown
      berth.placement.host_maintenance:
        hosts: [lxd-host-1]
        state: drained
        allow: [shutdown]
        policy: {shutdown_grace: 0}
