site:
  guests:
  - id: i-00000000000000001
    host: h-00000000000000001
    instance_type: m5.xlarge
    state: running
    client_token: 012affa3e0d74e31
    tags: {Name: db, 'berth:marks': '{"version":1,"of":"i-00000000000000001","marks":{"name":"db","image":"debian-12","rules":{"anti_affinity":["db","web"],"spread_groups":["shop"],"move":"auto","bounds":{"min":{"cpu":1,"memory":2048},"max":{"cpu":8,"memory":32768}},"autoscale":{"enabled":tru',
      'berth:marks:2': 'e,"shrink":true}},"tags":["tier=gold"]}}', tier: gold}
  - id: i-00000000000000002
    host: h-00000000000000003
    instance_type: m5.large
    state: running
    client_token: 223843bfd3293e92
    tags: {Name: own, 'berth:marks': '{"version":1,"of":"223843bfd3293e92","marks":{"name":"own","image":"debian-12","own_host":true}}'}
  - id: i-00000000000000003
    host: h-00000000000000001
    instance_type: m5.large
    state: running
    client_token: c79b53ba94e41c44
    tags: {Name: web, 'berth:marks': '{"version":1,"of":"c79b53ba94e41c44","marks":{"name":"web","image":"debian-12","rules":{"only_hosts":["h-00000000000000001"]}}}'}
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: 508b55d838d264c4
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"508b55d838d264c4"}', team: shop}
  - id: h-00000000000000003
    zone: us-east-1a
    instance_type: m5.large
    instance_family: null
    client_token: eb274acd28d88388
    tags: {Name: own, 'berth:host': '{"version":1,"offer":"own-own","kept_for":"own","bought_for":["own"],"planned_as":"new:own-own-1","token":"eb274acd28d88388"}'}
  - id: h-00000000000000004
    zone: us-east-1b
    instance_type: m5.large
    instance_family: null
    client_token: 07f90950456855fa
    tags: {Name: spare, 'berth:host': '{"version":1,"pool":"spare","planned_as":"new:spare-1","tags":["team"],"token":"07f90950456855fa"}', team: shop}
  records: {/berth/lease-6: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "f6be96326bda46ca", "lifetime": 60.0, "beat": 0, "released": true}',
    /berth/lease-7: '{"version": 1, "holder": "dedicated_host (spare) on vm, process 24368", "token": "1d54b11a6c349ade", "lifetime": 60.0, "beat": 0, "released":
      true}', /berth/lease-8: '{"version": 1, "holder": "dedicated_host (spare) on vm, process 24368", "token": "ae27ff40088a9797", "lifetime": 60.0, "beat": 0, "released":
      true}', /berth/lease-9: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "db149950af9a85c8", "lifetime": 60.0, "beat": 0, "released":
      true}'}
reads:
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
        token: 508b55d838d264c4
    h-00000000000000003:
      purchase:
        offer: own-own
        kept_for: own
        bought_for: [own]
        planned_as: new:own-own-1
        token: eb274acd28d88388
    h-00000000000000004:
      purchase:
        pool: spare
        planned_as: new:spare-1
        tags: [team]
        token: 07f90950456855fa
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
    i-00000000000000002:
      marks: {name: own, image: debian-12, own_host: true}
    i-00000000000000003:
      marks:
        name: web
        image: debian-12
        rules:
          only_hosts: [h-00000000000000001]
task:
  module: vm
  concurrency: 1
  vms: [db, own]
  state: absent
outcome:
  changed: true
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
      former_vms: [db]
    h-00000000000000004:
      purchase:
        pool: spare
        planned_as: new:spare-1
        tags: [team]
  vms:
    i-00000000000000003:
      marks:
        name: web
        image: debian-12
        rules:
          only_hosts: [h-00000000000000001]
      name: web
      host: h-00000000000000001
      running: true
      cpu: 2
      memory: 8192
  records: []
