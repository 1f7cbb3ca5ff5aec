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
    tags: [berth-vm-bcmpq4, web]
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
  - id: 11
    system_id: hk3sgp
    hostname: db-r81e1
    host: lxd-host-3
    cores: 2
    memory: 4096
    status: Deployed
    power: 'on'
    owner: admin
    tags: [berth-vm-hk3sgp, gold, maas-lxd-wlc-cp, maas-lxd-wlc-prod, pod-console-logging]
  hosts:
    lxd-host-1: []
    lxd-host-2: [maas-lxd-host-maintenance, maas-lxd-host-noschedule]
    lxd-host-3: []
  records: {pod-console-logging: '', berth-vm-bwgtge: '{"version": 1, "marks": {"name": "db", "image": "noble", "rules": {"only_hosts": ["lxd-host-2", "lxd-host-3"],
      "anti_affinity": ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod"}, "tags": ["gold"]}, "composed": true, "mac": "02:00:00:00:00:09"}', gold: '',
    maas-lxd-wlc-cp: '', maas-lxd-wlc-prod: '', web: '', maas-lxd-wlc-edge: '', maas-lxd-host-maintenance: '', maas-lxd-host-noschedule: '', berth-vm-bcmpq4: '{"version":
      1, "marks": {"name": "app", "tags": ["web"]}, "composed": false, "mac": "02:00:00:00:00:07"}', berth-cordon-4-a92c36e6: '{"version": 1, "host": "4", "owner":
      "ops", "reason": "", "drained": true, "tags": ["maas-lxd-host-maintenance", "maas-lxd-host-noschedule"]}', berth-vm-hk3sgp: '{"version": 1, "marks": {"name":
      "db", "image": "noble", "rules": {"only_hosts": ["lxd-host-2", "lxd-host-3"], "anti_affinity": ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod"},
      "tags": ["gold"], "replaces": "bwgtge", "awaits": "boot"}, "composed": true, "mac": "02:00:00:00:00:0b"}', berth-lease-7: '{"version": 1, "holder": "host_maintenance
      (lxd-host-2 drained) on vm, process 24368", "token": "b95bcfa9c949ebd4", "lifetime": 60.0, "beat": 0, "released": true}'}
reads:
  hosts:
    lxd-host-1: {}
    lxd-host-2:
      cordons:
      - {owner: ops, reason: '', drained: true, native: false}
    lxd-host-3: {}
  vms:
    bcmpq4:
      marks:
        name: app
        tags: [web]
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
    hk3sgp:
      marks:
        name: db
        image: noble
        rules:
          only_hosts: [lxd-host-2, lxd-host-3]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
        tags: [gold]
        replaces: bwgtge
        awaits: boot
task:
  module: host_maintenance
  concurrency: 1
  hosts: [lxd-host-2]
  state: drained
  owner: ops
  allow: [replace]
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
      action: cordon
      host: lxd-host-2
      after: []
    - id: 2
      action: create
      vm: db
      host: lxd-host-3
      reason: replace
      after: [1]
    - id: 3
      action: delete
      vm: db
      vm_id: bwgtge
      vm_uid: bwgtge
      host: lxd-host-2
      reason: replace
      after: [1, 2]
    blockers: []
outcome:
  changed: true
  hosts:
    lxd-host-1: {}
    lxd-host-2:
      cordons:
      - {owner: ops, reason: '', drained: true, native: false}
    lxd-host-3: {}
  vms:
    bcmpq4:
      marks:
        name: app
        tags: [web]
      name: app
      host: lxd-host-1
      running: true
      cpu: 2
      memory: 4096
    hk3sgp:
      marks:
        name: db
        image: noble
        rules:
          only_hosts: [lxd-host-2, lxd-host-3]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
        tags: [gold]
        replaces: bwgtge
      name: db
      host: lxd-host-3
      running: true
      cpu: 2
      memory: 4096
  records: []
