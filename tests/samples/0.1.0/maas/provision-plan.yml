site:
  guests:
  - id: 7
    system_id: bcmpq4
    hostname: app
    host: lxd-host-1
    cores: 2
    memory: 4096
    status: Deployed
    power: 'on'
    owner: admin
    tags: []
  hosts:
    lxd-host-1: []
    lxd-host-2: []
    lxd-host-3: []
  records: {pod-console-logging: ''}
reads:
  hosts:
    lxd-host-1: {}
    lxd-host-2: {}
    lxd-host-3: {}
  vms:
    bcmpq4:
      marks: {}
task:
  module: vm
  concurrency: 1
  vms:
  - name: db
    cpu: 2
    memory: 4GiB
    image: noble
    control_plane: Prod
    anti_affinity: [db, web]
    spread_groups: shop
    tags: [gold]
    only_hosts: [lxd-host-2, lxd-host-3]
  plan:
    version: 1
    site: 42ec5297792eb18c
    steps:
    - id: 1
      action: create
      vm: db
      host: lxd-host-2
      after: []
    blockers: []
outcome:
  changed: true
  hosts:
    lxd-host-1: {}
    lxd-host-2: {}
    lxd-host-3: {}
  vms:
    bcmpq4:
      marks: {}
      name: app
      host: lxd-host-1
      running: true
      cpu: 2
      memory: 4096
    xwtm47:
      marks:
        name: db
        image: noble
        rules:
          only_hosts: [lxd-host-2, lxd-host-3]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
        tags: [gold]
      name: db
      host: lxd-host-2
      running: true
      cpu: 2
      memory: 4096
  records: []
