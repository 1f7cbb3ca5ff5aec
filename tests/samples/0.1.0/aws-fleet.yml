version: 1
site: cf1275c339c92f88
hosts:
- name: h-00000000000000001
  slots: {m5.large: 48, m5.xlarge: 24, m5.2xlarge: 12, m5.4xlarge: 6, m5.8xlarge: 2, m5.12xlarge: 2, m5.16xlarge: 1, m5.24xlarge: 1}
  online: true
  cordoned: true
  zone: us-east-1a
  tags: [Name=m5, team=shop]
  managed: true
  cpu_overcommit: 1
  memory_overcommit: 1
  cordons:
  - {owner: ops, reason: retirement, drained: true, native: false}
  label: m5
  settings: {auto_placement: false, host_maintenance: true, host_recovery: false}
  hardware:
    instance_family: m5
    sockets: 2
    cores: 48
    slots: {m5.large: 48, m5.xlarge: 24, m5.2xlarge: 12, m5.4xlarge: 6, m5.8xlarge: 2, m5.12xlarge: 2, m5.16xlarge: 1, m5.24xlarge: 1}
    all_slots: true
  purchase:
    offer: m5
    bought_for: [db]
    planned_as: new:m5-1
    tags: [team]
    token: 69802e31906c9638
- name: h-00000000000000002
  slots: {m5.large: 46, m5.xlarge: 23, m5.2xlarge: 11, m5.4xlarge: 5, m5.8xlarge: 2, m5.12xlarge: 1, m5.16xlarge: 1, m5.24xlarge: 0}
  online: true
  cordoned: false
  zone: us-east-1a
  tags: [Name=m5, team=shop]
  managed: true
  cpu_overcommit: 1
  memory_overcommit: 1
  label: m5
  settings: {auto_placement: false, host_maintenance: true, host_recovery: false}
  hardware:
    instance_family: m5
    sockets: 2
    cores: 48
    slots: {m5.large: 48, m5.xlarge: 24, m5.2xlarge: 12, m5.4xlarge: 6, m5.8xlarge: 2, m5.12xlarge: 2, m5.16xlarge: 1}
  purchase:
    offer: m5
    bought_for: [db]
    planned_as: new:m5-2
    tags: [team]
    token: ab7a82f42f02ceff
vms:
- name: db
  id: i-00000000000000001
  host: h-00000000000000002
  cpu: 4
  memory: 16384
  running: true
  uid: i-00000000000000001
  instance_type: m5.xlarge
  disk: 8
  disks: {}
  networks: [subnet-fc208e384b3480116]
  addresses: [172.31.0.4]
  tags: [Name=db, tier=gold]
  zones: [us-east-1a]
  anti_affinity: [db, web]
  spread_groups: [shop]
  move: auto
  bounds:
    min: {cpu: 1, memory: 2048}
    max: {cpu: 8, memory: 32768}
  autoscale: {enabled: true, shrink: true}
  mobility:
    kind: restart
    obstacle: {reason: restart, message: an instance changes hosts only while it is stopped}
  sizing:
    live_memory: true
    types:
    - {cpu: 2, memory: 8192, instance_type: m5.large}
    - {cpu: 4, memory: 16384, instance_type: m5.xlarge}
    - {cpu: 8, memory: 32768, instance_type: m5.2xlarge}
    - {cpu: 16, memory: 65536, instance_type: m5.4xlarge}
    - {cpu: 32, memory: 131072, instance_type: m5.8xlarge}
    - {cpu: 48, memory: 196608, instance_type: m5.12xlarge}
    - {cpu: 64, memory: 262144, instance_type: m5.16xlarge}
    - {cpu: 96, memory: 393216, instance_type: m5.24xlarge}
  marks:
    name: db
    image: debian-12
    rules:
      anti_affinity: [db, web]
      spread_groups: [shop]
      move: auto
      bounds:
        min: {cpu: 1, memory: 2048}
        max: {cpu: 8, memory: 32768}
      autoscale: {enabled: true, shrink: true}
    tags: [tier=gold]
    home: h-00000000000000001
    home_allow: [restart]
storages: []
elastic: true
