site:
  guests: []
  hosts: []
  records: {}
reads:
  hosts: {}
  vms: {}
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
  plan:
    version: 1
    site: cf1275c339c92f88
    steps:
    - id: 1
      action: add_host
      host: new:m5-1
      offer: m5
      zone: us-east-1a
      after: []
    - id: 2
      action: create
      vm: db
      host: new:m5-1
      after: [1]
    blockers: []
outcome:
  changed: true
  hosts:
    h-00000000000000101:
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
      host: h-00000000000000101
      running: true
      cpu: 2
      memory: 8192
  records: []
