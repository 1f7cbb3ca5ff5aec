---
- name: Right-size a VM without hotplug, and a container
  hosts: localhost
  gather_facts: false
  roles:
    - role: berth.placement.autoscale
      vars:
        berth_policy:
          vm_overrides:
            - name: "d*-1"
              bounds: {min: {cpu: 1, memory: 1GiB}, max: {cpu: 8, memory: 16GiB}}
              autoscale: {shrink: true}
        berth_metrics:
          db-1: {load: [4.1, 5.2], memory_used: 9GiB}
          dns-1: {load: 0.1, memory_used: 300}
        berth_allow: restart
