site:
  guests:
  - id: i-00000000000000001
    host: h-00000000000000002
    instance_type: m5.xlarge
    state: stopped
    client_token: 90d4eb3b7dfbcee6
    tags: {Name: db, 'berth:marks': '{"version":1,"of":"i-00000000000000001","marks":{"name":"db","image":"debian-12","rules":{"anti_affinity":["db","web"],"spread_groups":["shop"],"move":"auto","bounds":{"min":{"cpu":1,"memory":2048},"max":{"cpu":8,"memory":32768}},"autoscale":{"enabled":tru',
      'berth:marks:2': 'e,"shrink":true}},"tags":["tier=gold"],"home":"h-00000000000000001","home_allow":["restart"]}}', tier: gold}
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: dd4686ce09e61491
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"dd4686ce09e61491"}', team: shop,
      'berth:cordon-a92c36e6': '{"version":1,"host":"h-00000000000000001","owner":"ops","reason":"retirement","drained":true}'}
  - id: h-00000000000000002
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: 4bea3cae621377dd
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-2","tags":["team"],"token":"4bea3cae621377dd"}', team: shop}
  records: {/berth/lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "28543350cac5d2c4", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-2: '{"version": 1, "holder": "cp_tag (Prod) on vm, process 24368", "token": "7e59cbdc3753a1e3", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-3: '{"version": 1, "holder": "vm_autoscale on vm, process 24368", "token": "c18567d60fd64e33", "lifetime": 60.0, "beat": 0, "released": true}', /berth/lease-4: '{"version":
      1, "holder": "host_maintenance (h-00000000000000001 drained) on vm, process 24368", "token": "8b07fd0ef04c1bb5", "lifetime": 60.0, "beat": 0, "released": false}',
    /berth/intent-aa528e9eeba98648: '{"version": 1, "action": "move", "name": "db", "vm_id": "i-00000000000000001", "host": "h-00000000000000002", "token": "aa528e9eeba98648",
      "vm_uid": "i-00000000000000001", "mode": "restart"}'}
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
        token: dd4686ce09e61491
    h-00000000000000002:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-2
        tags: [team]
        token: 4bea3cae621377dd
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
      unfinished: {action: move, host: h-00000000000000002, mode: restart}
task:
  module: host_maintenance
  concurrency: 1
  hosts: [h-00000000000000001]
  state: drained
  owner: ops
  allow: [restart]
  host_offers:
  - name: m5
    instance_family: m5
    zones: [us-east-1a]
    max: 3
    tags: {team: shop}
  reason: retirement
outcome:
  changed: true
  hosts:
    h-00000000000000001:
      cordons:
      - {owner: ops, reason: retirement, drained: true, native: false}
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
    h-00000000000000002:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-2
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
        home: h-00000000000000001
        home_allow: [restart]
      name: db
      host: h-00000000000000002
      running: true
      cpu: 4
      memory: 16384
  records: []
