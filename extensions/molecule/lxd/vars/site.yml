---
# The members have 16, 8 and 4 GiB, so a database fits on m1 and m2, and never on m3.
berth_vms:
  - name: db
    cpu: 2
    memory: 5GiB
    image: tiny
    anti_affinity: [apart]
    user_data: |
      #cloud-config
      runcmd: [start-the-database]
  - {name: cache, cpu: 1, memory: 512MiB, image: tiny, anti_affinity: [apart], not_hosts: [m2]}
berth_hosts: [m1]
berth_allow: [restart]
