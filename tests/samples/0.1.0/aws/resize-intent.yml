site:
  guests:
  - id: i-00000000000000001
    host: h-00000000000000001
    instance_type: m5.xlarge
    state: stopped
    client_token: 5c292960f6e9bd41
    tags: {Name: db, 'berth:marks': '{"version":1,"of":"i-00000000000000001","marks":{"name":"db","image":"debian-12","rules":{"anti_affinity":["db","web"],"spread_groups":["shop"],"move":"auto","bounds":{"min":{"cpu":1,"memory":2048},"max":{"cpu":8,"memory":32768}},"autoscale":{"enabled":tru',
      'berth:marks:2': 'e,"shrink":true}},"tags":["tier=gold"]}}', tier: gold}
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: 352cd3e0de991eb2
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"352cd3e0de991eb2"}', team: shop}
  records: {/berth/lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "47f31881eafe9655", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-2: '{"version": 1, "holder": "cp_tag (Prod) on vm, process 24368", "token": "c3b868449046c89f", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-3: '{"version": 1, "holder": "vm_autoscale on vm, process 24368", "token": "445f99bf8fe3b9b5", "lifetime": 60.0, "beat": 0, "released": false}',
    /berth/intent-7965b77336fb8b4c: '{"version": 1, "action": "resize", "name": "db", "vm_id": "i-00000000000000001", "host": "h-00000000000000001", "token": "7965b77336fb8b4c",
      "vm_uid": "i-00000000000000001", "mode": "restart"}', /berth/origin-bac74012ad588f6a: '{"version": 1, "vm_id": "i-00000000000000001", "host": "h-00000000000000001",
      "instance_type": "m5.large"}'}
reads:
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
        token: 352cd3e0de991eb2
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
      unfinished: {action: resize, host: h-00000000000000001, mode: restart}
task:
  module: vm_autoscale
  concurrency: 1
  metrics:
    db: {load: 3}
  allow: [restart]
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
