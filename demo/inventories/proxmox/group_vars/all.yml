---
# The address and the token come from PROXMOX_URL and PROXMOX_TOKEN.
berth_connection:
  provider: proxmox

berth_vms:
  - name: cp
    count: 3
    cpu: 2
    memory: 4GiB
    disk: 20GiB
    image: debian-12
    control_plane: k8s
    addresses: [192.0.2.11/24, 192.0.2.12/24, 192.0.2.13/24]
    gateway: 192.0.2.1
  - name: worker
    count: 3
    cpu: 4
    memory: 16GiB
    disk: 80GiB
    image: debian-12
    spread_groups: [workers]
    addresses: [192.0.2.21/24, 192.0.2.22/24, 192.0.2.23/24]
    gateway: 192.0.2.1
