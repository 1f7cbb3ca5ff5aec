---
# The address comes from LXD_URL: a member's https address, or a unix socket.
berth_connection:
  provider: lxd

berth_vms:
  - name: db
    count: 2
    cpu: 2
    memory: 5GiB
    image: tiny
    anti_affinity: [db]
  - name: web
    count: 3
    cpu: 1
    memory: 1GiB
    image: tiny
    spread_groups: [web]
