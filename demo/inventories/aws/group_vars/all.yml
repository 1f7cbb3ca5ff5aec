---
# The login comes from the usual AWS_ variables, or from a profile. On a real account, every host here is billed.
berth_connection:
  provider: aws
  region: us-east-1

# For the VMs, and for the hosts that provisioning adds for them.
berth_tags:
  team: shop

# Hosts that stay, with or without VMs.
berth_host_pools:
  - name: base
    count: 1
    zone: us-east-1a
    instance_family: m5

# Hosts that may be added when VMs do not fit. They are released when their last VM leaves.
berth_host_offers:
  - name: extra
    instance_family: m5
    zones: [us-east-1a]
    max: 2

berth_vms:
  # A host takes two of these.
  - name: app
    count: 3
    instance_type: m5.12xlarge
    image: debian-12
  - name: db
    instance_type: r5.2xlarge
    image: debian-12
    zone: us-east-1a
    own_host: true
