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
  hosts:
    lxd-host-1: [maas-lxd-host-maintenance, maas-lxd-host-noschedule]
    lxd-host-2: []
    lxd-host-3: []
  records: {pod-console-logging: '', berth-vm-bwgtge: '{"version": 1, "marks": {"name": "db", "image": "noble", "rules": {"only_hosts": ["lxd-host-2", "lxd-host-3"],
      "anti_affinity": ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod"}, "tags": ["gold"]}, "composed": true, "mac": "02:00:00:00:00:09"}', gold: '',
    maas-lxd-wlc-cp: '', maas-lxd-wlc-prod: '', web: '', maas-lxd-wlc-edge: '', berth-vm-bcmpq4: '{"version": 1, "marks": {"name": "app", "tags": ["web"]}, "composed":
      false, "mac": "02:00:00:00:00:07"}', berth-cordon-2-a92c36e6: '{"version": 1, "host": "2", "owner": "ops", "reason": "new disks", "drained": true, "tags": ["maas-lxd-host-maintenance",
      "maas-lxd-host-noschedule"]}', maas-lxd-host-maintenance: '', maas-lxd-host-noschedule: '', berth-lease-5: '{"version": 1, "holder": "host_maintenance (lxd-host-1
      drained) on vm, process 24368", "token": "ecd354e4ed340794", "lifetime": 60.0, "beat": 0, "released": true}'}
reads:
  hosts:
    lxd-host-1:
      cordons:
      - {owner: ops, reason: new disks, drained: true, native: false}
    lxd-host-2: {}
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
task:
  module: host_maintenance
  concurrency: 1
  hosts: [lxd-host-1]
  state: drained
  owner: ops
  allow: [shutdown]
  reason: new disks
  plan:
    version: 1
    site: 42ec5297792eb18c
    steps:
    - id: 1
      action: cordon
      host: lxd-host-1
      after: []
    - id: 2
      action: stop
      vm: app
      vm_id: bcmpq4
      vm_uid: bcmpq4
      host: lxd-host-1
      reason: needs_rebuild
      after: [1]
    blockers: []
outcome:
  changed: true
  hosts:
    lxd-host-1:
      cordons:
      - {owner: ops, reason: new disks, drained: true, native: false}
    lxd-host-2: {}
    lxd-host-3: {}
  vms:
    bcmpq4:
      marks:
        name: app
        tags: [web]
        stopped_for: lxd-host-1
      name: app
      host: lxd-host-1
      running: false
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
