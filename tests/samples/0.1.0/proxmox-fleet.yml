version: 1
site: 2669d8a9435e404f
hosts:
- name: pve1
  cpu: 16
  memory: 131072
  memory_used: 1024
  online: true
  cordoned: true
  cpu_overcommit: 4
  memory_overcommit: 1
  cordons:
  - {owner: ops, reason: new disks, drained: true, native: false}
  votes: 1
  networks: [vmbr0]
- name: pve2
  cpu: 16
  memory: 131072
  memory_used: 3328
  online: true
  cordoned: false
  cpu_overcommit: 4
  memory_overcommit: 1
  votes: 1
  networks: [vmbr0]
- name: pve3
  cpu: 16
  memory: 131072
  memory_used: 4608
  online: true
  cordoned: false
  cpu_overcommit: 4
  memory_overcommit: 1
  votes: 1
  networks: [vmbr0]
vms:
- name: app
  id: '100'
  host: pve3
  cpu: 4
  memory: 7168
  memory_used: 3584
  running: true
  uid: 5ba91faf-7a02-4204-b7c1-bd874da5e709
  disk: 10
  disks: {ceph: 10}
  networks: [vmbr0]
  tags: [theirs]
  control_plane: edge
  move: auto
  bounds:
    min: {cpu: 1, memory: 2048}
    max: {cpu: 8, memory: 32768}
  memory_slot: 512
  autoscale: {enabled: true, shrink: true}
  mobility: {kind: live}
  sizing:
    whole_cores: true
    defers: true
    live_cpu: 8
    live_memory: true
    memory_steps: [1024, 1536, 2048, 2560, 3072, 3584, 4096, 4608, 5120, 5632, 6144, 6656, 7168, 7680, 8192, 8704, 9216, 9728, 10240, 10752, 11264, 11776, 12288,
      12800, 13312, 13824, 14336, 14848, 15360, 15872, 16384, 16896, 17408, 18432, 19456, 20480, 21504, 22528, 23552, 24576, 25600, 26624, 27648, 28672, 29696, 30720,
      31744, 32768, 33792, 34816, 35840, 36864, 37888, 38912, 39936, 40960, 41984, 43008, 44032, 45056, 46080, 47104, 48128, 49152, 50176, 52224, 54272, 56320, 58368,
      60416, 62464, 64512, 66560, 68608, 70656, 72704, 74752, 76800, 78848, 80896, 82944, 84992, 87040, 89088, 91136, 93184, 95232, 97280, 99328, 101376, 103424,
      105472, 107520, 109568, 111616, 113664, 115712, 119808, 123904, 128000]
  marks:
    name: app
    rules:
      control_plane: edge
      move: auto
      bounds:
        min: {cpu: 1, memory: 2048}
        max: {cpu: 8, memory: 32768}
      memory_slot: 512
      autoscale: {enabled: true, shrink: true}
    home: pve1
- name: db
  id: '103'
  host: pve2
  cpu: 2
  memory: 4096
  memory_used: 2048
  running: true
  uid: b4862b21-fb97-4435-8856-1712e8e5216a
  disk: 4
  disks: {ceph: 4}
  networks: [vmbr0]
  tags: [gold]
  not_hosts: [pve1]
  anti_affinity: [db, web]
  spread_groups: [shop]
  control_plane: Prod
  move: auto
  bounds:
    min: {cpu: 1, memory: 2048}
    max: {cpu: 8, memory: 32768}
  autoscale: {enabled: true, shrink: true}
  mobility: {kind: live}
  sizing:
    whole_cores: true
    defers: true
    live_cpu: 0
    live_memory: false
    pending: {cpu: 4, memory: 7168}
  marks:
    name: db
    image: debian-12
    rules:
      not_hosts: [pve1]
      anti_affinity: [db, web]
      spread_groups: [shop]
      control_plane: Prod
      move: auto
      bounds:
        min: {cpu: 1, memory: 2048}
        max: {cpu: 8, memory: 32768}
      autoscale: {enabled: true, shrink: true}
    tags: [gold]
    resizing_to: {cpu: 4, memory: 7168}
- name: dns
  id: '102'
  host: pve2
  cpu: 1
  memory: 512
  memory_used: 256
  running: true
  uid: bc:24:11:04:bd:fc
  disk: 4
  disks: {ceph: 4}
  networks: [vmbr0]
  mobility:
    kind: restart
    obstacle: {reason: container, message: a container cannot move while it runs}
  marks:
    home: pve1
    home_allow: [restart]
- name: gpu
  id: '101'
  host: pve1
  cpu: 2
  memory: 4096
  running: false
  uid: c17c6279-23c6-412f-8826-867323a7711a
  disk: 10
  disks: {ceph: 10}
  networks: [vmbr0]
  mobility:
    kind: none
    obstacle: {reason: passthrough, message: it uses a device of its node (hostpci0)}
  marks: {stopped_for: pve1}
storages:
- name: ceph
  hosts: [pve1, pve2, pve3]
  free: 4064
  shared: true
  takes_new_vms: true
- name: local-lvm
  hosts: [pve1]
  free: 512
  shared: false
  takes_new_vms: true
- name: local-lvm
  hosts: [pve2]
  free: 512
  shared: false
  takes_new_vms: true
- name: local-lvm
  hosts: [pve3]
  free: 512
  shared: false
  takes_new_vms: true
images:
- name: debian-12
  id: '9000'
  host: pve1
  disks: {ceph: 4}
  boot_storage: ceph
  boot_disk: 4
  networks: [vmbr0]
