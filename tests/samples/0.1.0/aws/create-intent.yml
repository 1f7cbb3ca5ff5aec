site:
  guests: []
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: 4030bc8e2dc33cc6
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"4030bc8e2dc33cc6"}', team: shop}
  records: {/berth/lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "4335e188d8bed2c2", "lifetime": 60.0, "beat": 0, "released": false}',
    /berth/intent-56e6aa820b5c29d9: '{"version": 1, "action": "create", "name": "db", "vm_id": "db", "host": "h-00000000000000001", "token": "56e6aa820b5c29d9", "cpu":
      2000, "memory": 8192, "instance_type": "m5.large", "rules": {"anti_affinity": ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod", "move": "auto",
      "bounds": {"min": {"cpu": 1, "memory": 2048}, "max": {"cpu": 8, "memory": 32768}}, "autoscale": {"enabled": true, "shrink": true}}}'}
reads:
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
        token: 4030bc8e2dc33cc6
  vms:
    intent:56e6aa820b5c29d9:
      marks:
        name: db
        rules:
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
          move: auto
          bounds:
            min: {cpu: 1, memory: 2048}
            max: {cpu: 8, memory: 32768}
          autoscale: {enabled: true, shrink: true}
      unfinished: {action: create, host: h-00000000000000001}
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
  changed: true
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
  vms:
    i-00000000000000101:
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
