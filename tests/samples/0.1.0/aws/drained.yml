site:
  guests:
  - id: i-00000000000000001
    host: h-00000000000000002
    instance_type: m5.xlarge
    state: running
    client_token: 4aa359828ffd52f1
    tags: {Name: db, 'berth:marks': '{"version":1,"of":"i-00000000000000001","marks":{"name":"db","image":"debian-12","rules":{"anti_affinity":["db","web"],"spread_groups":["shop"],"move":"auto","bounds":{"min":{"cpu":1,"memory":2048},"max":{"cpu":8,"memory":32768}},"autoscale":{"enabled":tru',
      'berth:marks:2': 'e,"shrink":true}},"tags":["tier=gold"],"home":"h-00000000000000001","home_allow":["restart"]}}', tier: gold}
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: 69802e31906c9638
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"69802e31906c9638"}', team: shop,
      'berth:cordon-a92c36e6': '{"version":1,"host":"h-00000000000000001","owner":"ops","reason":"retirement","drained":true}'}
  - id: h-00000000000000002
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: ab7a82f42f02ceff
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-2","tags":["team"],"token":"ab7a82f42f02ceff"}', team: shop}
  records: {/berth/lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "7e16f09e75bd3e85", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-2: '{"version": 1, "holder": "cp_tag (Prod) on vm, process 24368", "token": "f8a147aed4d58388", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-3: '{"version": 1, "holder": "vm_autoscale on vm, process 24368", "token": "f6d1ce3664754e9c", "lifetime": 60.0, "beat": 0, "released": true}', /berth/lease-4: '{"version":
      1, "holder": "host_maintenance (h-00000000000000001 drained) on vm, process 24368", "token": "61bc2ad278a71310", "lifetime": 60.0, "beat": 0, "released": true}'}
reads:
  hosts:
    h-00000000000000001:
      cordons:
      - {owner: ops, reason: retirement, drained: true, native: false}
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
        token: 69802e31906c9638
    h-00000000000000002:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-2
        tags: [team]
        token: ab7a82f42f02ceff
  vms:
    i-00000000000000001:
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
task:
  module: host_maintenance
  concurrency: 1
  hosts: [h-00000000000000001]
  state: in_service
  owner: ops
outcome:
  changed: true
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
  vms:
    i-00000000000000001:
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
      name: db
      host: h-00000000000000001
      running: true
      cpu: 4
      memory: 16384
  records: []
