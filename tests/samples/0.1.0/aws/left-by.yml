site:
  guests: []
  hosts:
  - id: h-00000000000000001
    zone: us-east-1a
    instance_type: null
    instance_family: m5
    client_token: ab7bf566d5131d03
    tags: {Name: m5, 'berth:host': '{"version":1,"offer":"m5","bought_for":["db"],"planned_as":"new:m5-1","tags":["team"],"token":"ab7bf566d5131d03"}', team: shop,
      'berth:left-by': web}
  - id: h-00000000000000004
    zone: us-east-1b
    instance_type: m5.large
    instance_family: null
    client_token: f75fe69e06b4f72b
    tags: {Name: spare, 'berth:host': '{"version":1,"pool":"spare","planned_as":"new:spare-1","tags":["team"],"token":"f75fe69e06b4f72b"}', team: shop}
  records: {/berth/lease-8: '{"version": 1, "holder": "dedicated_host (spare) on vm, process 24368", "token": "fbc9da3bf17c6308", "lifetime": 60.0, "beat": 0, "released":
      true}', /berth/lease-9: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "441600ac9287545d", "lifetime": 60.0, "beat": 0, "released":
      true}', /berth/lease-10: '{"version": 1, "holder": "vm (absent) on vm, process 24368", "token": "3277d9b7c64fb34d", "lifetime": 60.0, "beat": 0, "released":
      true}', /berth/lease-11: '{"version": 1, "holder": "vm (absent) on vm, process 24368", "token": "093d16421f0436af", "lifetime": 60.0, "beat": 0, "released":
      false}'}
reads:
  hosts:
    h-00000000000000001:
      purchase:
        offer: m5
        bought_for: [db]
        planned_as: new:m5-1
        tags: [team]
        token: ab7bf566d5131d03
      former_vms: [web]
    h-00000000000000004:
      purchase:
        pool: spare
        planned_as: new:spare-1
        tags: [team]
        token: f75fe69e06b4f72b
  vms: {}
task:
  module: vm
  concurrency: 1
  vms: [web]
  state: absent
outcome:
  changed: true
  hosts:
    h-00000000000000004:
      purchase:
        pool: spare
        planned_as: new:spare-1
        tags: [team]
  vms: {}
  records: []
