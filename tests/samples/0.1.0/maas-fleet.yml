version: 1
site: 42ec5297792eb18c
hosts:
- name: lxd-host-1
  cpu: 16
  memory: 131072
  online: true
  cordoned: true
  zone: az1
  pool: default
  tags: [pod-console-logging]
  managed: true
  cpu_overcommit: 1
  memory_overcommit: 1
  cordons:
  - {owner: ops, reason: new disks, drained: true, native: false}
  overcommit_enforced: true
  networks: [192.0.2.0/24]
- name: lxd-host-2
  cpu: 16
  memory: 131072
  online: true
  cordoned: false
  zone: az2
  pool: default
  tags: [pod-console-logging]
  managed: true
  cpu_overcommit: 1
  memory_overcommit: 1
  overcommit_enforced: true
  networks: [192.0.2.0/24]
- name: lxd-host-3
  cpu: 16
  memory: 131072
  online: true
  cordoned: false
  zone: az3
  pool: default
  tags: [pod-console-logging]
  managed: true
  cpu_overcommit: 1
  memory_overcommit: 1
  overcommit_enforced: true
  networks: [192.0.2.0/24]
vms:
- name: app
  id: bcmpq4
  host: lxd-host-1
  cpu: 2
  memory: 4096
  running: false
  uid: bcmpq4
  disk: 18.6259765625
  disks: {default: 18.6259765625}
  networks: [192.0.2.0/24]
  addresses: [192.0.2.5]
  tags: [web]
  mobility: {kind: rebuild}
  marks:
    name: app
    tags: [web]
    stopped_for: lxd-host-1
- name: db
  id: bwgtge
  host: lxd-host-2
  cpu: 2
  memory: 4096
  running: true
  uid: bwgtge
  disk: 18.6259765625
  disks: {default: 18.6259765625}
  networks: [192.0.2.0/24]
  addresses: [192.0.2.6]
  tags: [gold, maas-lxd-wlc-cp, maas-lxd-wlc-prod, pod-console-logging]
  only_hosts: [lxd-host-2, lxd-host-3]
  anti_affinity: [db, web]
  spread_groups: [shop]
  control_plane: Prod
  mobility: {kind: rebuild}
  marks:
    name: db
    image: noble
    rules:
      only_hosts: [lxd-host-2, lxd-host-3]
      anti_affinity: [db, web]
      spread_groups: [shop]
      control_plane: Prod
    tags: [gold]
storages:
- name: default
  hosts: [lxd-host-1]
  free: 912.6953125
  shared: false
  takes_new_vms: true
  default: true
- name: default
  hosts: [lxd-host-2]
  free: 912.6953125
  shared: false
  takes_new_vms: true
  default: true
- name: default
  hosts: [lxd-host-3]
  free: 931.322265625
  shared: false
  takes_new_vms: true
  default: true
