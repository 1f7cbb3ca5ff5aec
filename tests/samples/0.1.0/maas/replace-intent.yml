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
    status: Ready
    power: 'off'
    owner: null
    tags: [pod-console-logging]
  hosts:
    lxd-host-1: []
    lxd-host-2: [maas-lxd-host-maintenance, maas-lxd-host-noschedule]
    lxd-host-3: []
  records: {pod-console-logging: '', berth-vm-bwgtge: '{"version": 1, "marks": {"name": "db", "image": "noble", "rules": {"only_hosts": ["lxd-host-2", "lxd-host-3"],
      "anti_affinity": ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod"}, "tags": ["gold"]}, "composed": true, "mac": "02:00:00:00:00:09"}', gold: '',
    maas-lxd-wlc-cp: '', maas-lxd-wlc-prod: '', web: '', maas-lxd-wlc-edge: '', maas-lxd-host-maintenance: '', maas-lxd-host-noschedule: '', berth-vm-bcmpq4: '{"version":
      1, "marks": {"name": "app", "tags": ["web"]}, "composed": false, "mac": "02:00:00:00:00:07"}', berth-lease-7: '{"version": 1, "holder": "host_maintenance (lxd-host-2
      drained) on vm, process 24368", "token": "aeb7ffacc744ac17", "lifetime": 60.0, "beat": 0, "released": false}', berth-cordon-4-a92c36e6: '{"version": 1, "host":
      "4", "owner": "ops", "reason": "", "drained": true, "tags": ["maas-lxd-host-maintenance", "maas-lxd-host-noschedule"]}', berth-intent-1edf7c86252726ce: '{"version":
      1, "action": "create", "name": "db", "vm_id": "db-r81e1", "host": "lxd-host-3", "token": "1edf7c86252726ce", "cpu": 2000, "memory": 4096, "boot_disk": 8192,
      "disks": {"": 8192}, "rules": {"only_hosts": ["lxd-host-2", "lxd-host-3"], "anti_affinity": ["db", "web"], "spread_groups": ["shop"], "control_plane": "Prod"},
      "replaces": "bwgtge", "awaits": "boot"}'}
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
        rules:
          only_hosts: [lxd-host-2, lxd-host-3]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
        replaces: bwgtge
        awaits: boot
      unfinished: {action: create, host: lxd-host-3}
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
