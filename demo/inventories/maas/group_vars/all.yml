---
# The address and the key come from MAAS_API_URL and MAAS_API_KEY.
berth_connection:
  provider: maas

berth_policy:
  reserved_memory: 8GiB
  shutdown_grace: 0  # The lab's guests never shut down by themselves.

# Provisioning creates these, and a drain with `replace` rebuilds them. MAAS chooses the addresses.
berth_vms:
  - name: cp
    count: 3
    cpu: 2
    memory: 4GiB
    disk: 20GiB
    image: ubuntu/noble
    control_plane: k8s
  - name: worker
    count: 3
    cpu: 4
    memory: 16GiB
    disk: 80GiB
    image: ubuntu/noble
    spread_groups: [workers]
