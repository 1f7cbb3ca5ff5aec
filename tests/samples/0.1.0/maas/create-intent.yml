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
  - id: 9
    system_id: bwgtge
    hostname: db
    host: lxd-host-2
    cores: 2
    memory: 4096
    status: Ready
    power: 'off'
    owner: null
    tags: [pod-console-logging]
  hosts:
    lxd-host-1: []
    lxd-host-2: []
    lxd-host-3: []
  records: {pod-console-logging: '', berth-lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "702754ffa6a73210", "lifetime": 60.0,
      "beat": 0, "released": false}', berth-intent-b7776341d2f327c8: '{"version": 1, "action": "create", "name": "db", "vm_id": "db", "host": "lxd-host-2", "token":
      "b7776341d2f327c8", "cpu": 2000, "memory": 4096, "boot_disk": 8192, "disks": {"": 8192}, "rules": {"only_hosts": ["lxd-host-2", "lxd-host-3"], "anti_affinity":
      ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod"}}'}
reads:
  hosts:
    lxd-host-1: {}
    lxd-host-2: {}
    lxd-host-3: {}
  vms:
    bcmpq4:
      marks: {}
    bwgtge:
      marks:
        name: db
        rules:
          only_hosts: [lxd-host-2, lxd-host-3]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
      unfinished: {action: create, host: lxd-host-2}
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
    bwgtge:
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
