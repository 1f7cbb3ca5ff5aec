site:
  guests:
  - id: i-00000000000000001
    host: h-00000000000000001
    instance_type: m5.large
    state: running
    client_token: 6d2af12dfd20e110
    tags: {Name: db, 'berth:marks': '{"version":1,"of":"6d2af12dfd20e110","marks":{"name":"db","image":"debian-12","rules":{"anti_affinity":["db","web"],"spread_groups":["shop"],"control_plane":"Prod","move":"auto","bounds":{"min":{"cpu":1,"memory":2048},"max":{"cpu":8,"memory":32768}},"autos',
      'berth:marks:2': 'cale":{"enabled":true,"shrink":true}},"tags":["tier=gold"]}}', tier: gold}
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: f2b0cdff5b03f105
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"f2b0cdff5b03f105"}', team: shop}
  records: {/berth/lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "51edddb5925f894b", "lifetime": 60.0, "beat": 0, "released": true}'}
reads:
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
        token: f2b0cdff5b03f105
  vms:
    i-00000000000000001:
      marks:
        name: db
        image: debian-12
        rules:
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
          move: auto
          bounds:
            min: {cpu: 1, memory: 2048}
            max: {cpu: 8, memory: 32768}
          autoscale: {enabled: true, shrink: true}
        tags: [tier=gold]
task:
  module: vm
  concurrency: 1
  vms:
  - name: db
    instance_type: m5.large
    image: debian-12
    control_plane: Prod
    anti_affinity: [db, web]
    spread_groups: shop
    tags: {tier: gold}
    bounds:
      min: {cpu: 1, memory: 2GiB}
      max: {cpu: 8, memory: 32GiB}
    autoscale: {shrink: true}
    move: auto
  host_offers:
  - name: m5
    instance_family: m5
    zones: [us-east-1a]
    max: 3
    tags: {team: shop}
outcome:
  changed: false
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
          control_plane: Prod
          move: auto
          bounds:
            min: {cpu: 1, memory: 2048}
            max: {cpu: 8, memory: 32768}
          autoscale: {enabled: true, shrink: true}
        tags: [tier=gold]
      name: db
      host: h-00000000000000001
      running: true
      cpu: 2
      memory: 8192
  records: []
