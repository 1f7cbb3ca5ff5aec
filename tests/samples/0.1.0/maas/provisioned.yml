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
    status: Deployed
    power: 'on'
    owner: admin
    tags: [berth-vm-bwgtge, gold, maas-lxd-wlc-cp, maas-lxd-wlc-prod, pod-console-logging]
  hosts:
    lxd-host-1: []
    lxd-host-2: []
    lxd-host-3: []
  records: {pod-console-logging: '', berth-vm-bwgtge: '{"version": 1, "marks": {"name": "db", "image": "noble", "rules": {"only_hosts": ["lxd-host-2", "lxd-host-3"],
      "anti_affinity": ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod"}, "tags": ["gold"]}, "composed": true, "mac": "02:00:00:00:00:09"}', gold: '',
    maas-lxd-wlc-cp: '', maas-lxd-wlc-prod: '', berth-lease-1: '{"version": 1, "holder": "vm (present) on vm, process 24368", "token": "c9324c8486bff128", "lifetime":
      60.0, "beat": 0, "released": true}'}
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
        image: noble
        rules:
          only_hosts: [lxd-host-2, lxd-host-3]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
        tags: [gold]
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
  changed: false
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
