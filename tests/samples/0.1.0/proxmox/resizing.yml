site:
  guests:
  - vmid: 100
    kind: qemu
    node: pve1
    running: true
    config: {name: app, cores: 8, sockets: 1, memory: 4096, ostype: l26, scsihw: virtio-scsi-single, boot: order=scsi0, net0: 'virtio=BC:24:11:3D:71:D4,bridge=vmbr0',
      smbios1: uuid=5ba91faf-7a02-4204-b7c1-bd874da5e709, vmgenid: 37ebdcd9-e87a-4613-a443-df789558867f, tags: berth.autoscale.on_shrink;berth.bounds.cpu-1-8_memory-2g-32g;berth.control_plane.edge;berth.memory_slot.512m;berth.move.auto;berth.name.app;berth.resizing_to.cpu-4_memory-7g;berth.v1.100.5ba91faf7a02;theirs,
      scsi0: 'ceph:vm-100-disk-0,size=10G', vcpus: 2, numa: 1, hotplug: 'disk,network,usb,cpu,memory'}
  - vmid: 101
    kind: qemu
    node: pve1
    running: true
    config: {name: gpu, cores: 2, sockets: 1, memory: 4096, ostype: l26, scsihw: virtio-scsi-single, boot: order=scsi0, net0: 'virtio=BC:24:11:28:33:81,bridge=vmbr0',
      smbios1: uuid=c17c6279-23c6-412f-8826-867323a7711a, vmgenid: 40212ef7-cca5-45a1-9e4d-6e3c1846d424, scsi0: 'ceph:vm-101-disk-0,size=10G', hostpci0: '0000:01:00.0'}
  - vmid: 102
    kind: lxc
    node: pve1
    running: true
    config: {hostname: dns, cores: 1, memory: 512, swap: 512, arch: amd64, ostype: debian, unprivileged: 1, net0: 'name=eth0,bridge=vmbr0,hwaddr=BC:24:11:04:BD:FC,ip=dhcp,type=veth',
      rootfs: 'ceph:vm-102-disk-0,size=4G'}
  - vmid: 103
    kind: qemu
    node: pve2
    running: true
    config: {name: db, cores: 2, sockets: 1, memory: 4096, ostype: l26, scsihw: virtio-scsi-single, boot: order=scsi0, net0: 'virtio=BC:24:11:D4:65:4F,bridge=vmbr0',
      smbios1: uuid=b4862b21-fb97-4435-8856-1712e8e5216a, vmgenid: 259f4329-e6f4-490b-9a16-4106cf6a659e, scsi0: 'ceph:vm-103-disk-0,size=4G', ide2: 'ceph:vm-103-cloudinit,media=cdrom',
      tags: berth.anti_affinity.db.web;berth.autoscale.on_shrink;berth.bounds.cpu-1-8_memory-2g-32g;berth.control_plane.+50rod;berth.image.debian-12;berth.move.auto;berth.name.db;berth.not_hosts.pve1;berth.spread_groups.shop;berth.tags.gold;berth.v1.103.b4862b21fb97;gold,
      ipconfig0: ip=dhcp}
  records: {berth: 'Berth keeps its lease, intents and cordons in the pools below this one.', berth/lease-4: '{"version": 1, "holder": "vm_autoscale on vm, process
      24368", "token": "640957036458601b", "lifetime": 60.0, "beat": 0, "released": false}'}
  ceph_flags: []
reads:
  hosts:
    pve1: {}
    pve2: {}
    pve3: {}
  vms:
    '100':
      marks:
        name: app
        rules:
          control_plane: edge
          move: auto
          bounds:
            min: {cpu: 1, memory: 2048}
            max: {cpu: 8, memory: 32768}
          memory_slot: 512
          autoscale: {enabled: true, shrink: true}
        resizing_to: {cpu: 4, memory: 7168}
    '103':
      marks:
        name: db
        image: debian-12
        rules:
          not_hosts: [pve1]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
          move: auto
          bounds:
            min: {cpu: 1, memory: 2048}
            max: {cpu: 8, memory: 32768}
          autoscale: {enabled: true, shrink: true}
        tags: [gold]
    '102':
      marks: {}
    '101':
      marks: {}
task:
  module: vm_autoscale
  concurrency: 1
  vms: [app]
  metrics:
    app: {load: 3, memory_used: 5GiB}
outcome:
  changed: true
  hosts:
    pve1: {}
    pve2: {}
    pve3: {}
  vms:
    '100':
      marks:
        name: app
        rules:
          control_plane: edge
          move: auto
          bounds:
            min: {cpu: 1, memory: 2048}
            max: {cpu: 8, memory: 32768}
          memory_slot: 512
          autoscale: {enabled: true, shrink: true}
      name: app
      host: pve1
      running: true
      cpu: 4
      memory: 7168
    '103':
      marks:
        name: db
        image: debian-12
        rules:
          not_hosts: [pve1]
          anti_affinity: [db, web]
          spread_groups: [shop]
          control_plane: Prod
          move: auto
          bounds:
            min: {cpu: 1, memory: 2048}
            max: {cpu: 8, memory: 32768}
          autoscale: {enabled: true, shrink: true}
        tags: [gold]
      name: db
      host: pve2
      running: true
      cpu: 2
      memory: 4096
    '102':
      marks: {}
      name: dns
      host: pve1
      running: true
      cpu: 1
      memory: 512
    '101':
      marks: {}
      name: gpu
      host: pve1
      running: true
      cpu: 2
      memory: 4096
  records: []
