site:
  guests:
  - id: i-00000000000000001
    host: h-00000000000000001
    instance_type: m5.xlarge
    state: running
    client_token: e41007bca59b6259
    tags: {Name: db, 'berth:marks': '{"version":1,"of":"i-00000000000000001","marks":{"name":"db","image":"debian-12","rules":{"anti_affinity":["db","web"],"spread_groups":["shop"],"move":"auto","bounds":{"min":{"cpu":1,"memory":2048},"max":{"cpu":8,"memory":32768}},"autoscale":{"enabled":tru',
      'berth:marks:2': 'e,"shrink":true}},"tags":["tier=gold"]}}', tier: gold}
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: 130bb8752aa21804
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"130bb8752aa21804"}', team: shop,
      'berth:cordon-a92c36e6': '{"version":1,"host":"h-00000000000000001","owner":"ops","reason":"retirement","drained":true}'}
  - id: h-00000000000000002
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: 4c14bbe3586c52f0
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-2","tags":["team"],"token":"4c14bbe3586c52f0"}', team: shop}
  records: {/berth/lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "38435aa5fee1500c", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-2: '{"version": 1, "holder": "cp_tag (Prod) on vm, process 24368", "token": "9549d082f5e0ec43", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-3: '{"version": 1, "holder": "vm_autoscale on vm, process 24368", "token": "e1f1d24c7b42cba3", "lifetime": 60.0, "beat": 0, "released": true}', /berth/lease-4: '{"version":
      1, "holder": "host_maintenance (h-00000000000000001 drained) on vm, process 24368", "token": "0b846e5d5ce4cdca", "lifetime": 60.0, "beat": 0, "released": true}'}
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
        token: 130bb8752aa21804
    h-00000000000000002:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-2
        tags: [team]
        token: 4c14bbe3586c52f0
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
  plan:
    version: 1
    site: cf1275c339c92f88
    steps:
    - id: 1
      action: add_host
      host: new:m5-2
      offer: m5
      zone: us-east-1a
      after: []
    - id: 2
      action: cordon
      host: h-00000000000000001
      after: []
    - id: 3
      action: move
      vm: db
      vm_id: i-00000000000000001
      vm_uid: i-00000000000000001
      from: h-00000000000000001
      to: new:m5-2
      mode: restart
      reason: drain
      after: [1, 2]
    blockers: []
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
