"""What moves, what does not, and how a client finds out."""

import pytest

VM = "/nodes/pve1/qemu/300/migrate"
CT = "/nodes/pve1/lxc/200/migrate"
LIVE = {"target": "pve2", "online": 1, "with-local-disks": 1}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"hostpci0": "0000:01:00.0"}, "local devices: hostpci0"),
        ({"serial0": "/dev/ttyS0"}, "local devices: serial0"),
        ({"hostpci0": "mapping=only-here"}, "missing mapped devices"),
        ({"hostpci0": "mapping=fixed"}, "following mapped devices"),
        ({"ide2": "local:iso/debian.iso,media=cdrom"}, "local cdrom image"),
        ({"ide2": "cdrom,media=cdrom"}, "local cdrom drive"),
        ({"scsi1": "/dev/sdb"}, "local file/device"),
        ({"scsi0": "local-lvm:base-9001-disk-0/vm-300-disk-0,size=4G"}, "it's a clone of"),
        ({"storage": "local-lvm", "parent": "snap"}, "non-replicated snapshot"),
        ({"storage": "local-lvm", "disk_gib": 500}, "free space"),
        ({"vga": "std,clipboard=vnc", "machine": "pc-q35-9.2"}, "clipboard"),
        ({"net0": "virtio=BC:24:11:00:00:01,bridge=vmbr9"}, "bridge 'vmbr9' does not exist"),
        ({"cores": 12}, "MAX 8 vcpus"),
        ({"cpu": "host"}, "avx2"),
    ],
)
def test_a_live_migration_aborts(site, api, config, cause):
    site.nodes["pve2"].cpus, site.nodes["pve2"].cpu_flags = 8, "fpu sse"
    site.add_vm(301, "neighbour", "pve2", storage="local-lvm", disk_gib=100)
    site.add_mapping("pci", "only-here", ["pve1"], live=True)
    site.add_mapping("pci", "fixed", ["pve1", "pve2"])
    guest = site.add_vm(300, "vm", "pve1", **config)
    upid = api.send("POST", VM, **LIVE).data
    status, log = api.finish(upid)
    assert (status, guest.node, guest.running, "lock" in guest.config) == ("migration aborted", "pve1", True, False)
    assert cause in log
    assert cause not in str(api.get(f"/nodes/pve1/tasks/{upid}/log"))


@pytest.mark.parametrize(
    "config",
    [
        {"serial0": "socket", "usb0": "host=spice", "ide2": "none,media=cdrom", "cpu": "host"},
        {"storage": "local-lvm", "ide2": "local-lvm:vm-300-cloudinit,media=cdrom"},
        {"hostpci0": "mapping=vgpu"},
        {"usb0": "mapping=dongle", "running": False},
        {"storage": "tank", "parent": "snap", "running": False},
        {"memory": 256 * 1024},
    ],
)
def test_a_migration_succeeds(site, api, config):
    site.add_storage("tank", shared=False, kind="zfspool")
    site.add_mapping("pci", "vgpu", ["pve1", "pve2"], live=True)
    site.add_mapping("usb", "dongle", ["pve1", "pve2"])
    guest = site.add_vm(300, "vm", "pve1", **config)
    assert (api.run("POST", VM, **LIVE)[0], guest.node, guest.stops) == ("OK", "pve2", 0)


def test_what_is_refused_before_there_is_a_task(site, api):
    site.add_storage("tank", shared=False, kind="zfspool", nodes=["pve1", "pve3"])
    guest = site.add_vm(300, "vm", "pve1", storage="tank")
    assert "without --online" in api.send("POST", VM, target="pve3").reason
    assert "not available on node 'pve2'" in api.send("POST", VM, **LIVE).reason
    assert api.send("POST", VM, target="pve1").status == 400
    site.add_replication(300, "pve3")
    assert "not a replication target" in api.send("POST", VM, **LIVE).reason
    guest.config["lock"] = "backup"
    assert api.send("GET", VM).reason == api.send("POST", VM, **LIVE).reason == "VM is locked (backup)"
    assert site.migrations == []


def test_local_disks_need_the_option_and_follow_the_mapping(site, api):
    site.add_storage("tank", shared=False, kind="zfspool", nodes=["pve2"])
    guest = site.add_vm(300, "vm", "pve1", storage="local-lvm")
    assert "without with-local-disks" in api.run("POST", VM, target="pve2", online=1)[1]
    assert api.run("POST", VM, **LIVE, targetstorage="local-lvm:tank")[0] == "OK"
    assert guest.config["scsi0"] == "tank:vm-300-disk-0,size=10G"


def test_preconditions_ignore_raw_devices_and_dead_nodes(site, api):
    site.add_storage("tank", shared=False, kind="zfspool", nodes=["pve1", "pve2"])
    site.add_vm(300, "vm", "pve1", storage="tank", hostpci0="0000:01:00.0")
    site.set_online("pve2", False)
    reply = api.get(VM)
    assert (reply["allowed_nodes"], reply["local_resources"]) == (["pve2"], ["hostpci0"])
    assert reply["not_allowed_nodes"] == {"pve2": {}, "pve3": {"unavailable_storages": ["tank"]}}


def test_a_moving_guest_holds_memory_at_both_ends(site, api):
    guest = site.add_vm(300, "vm", "pve1", memory=1000)
    before = dict(site.peak_memory)
    gate = site.faults.hold_task("qmigrate", vmid=300)
    site.faults.fail_task("qmigrate", vmid=300, log="link down")
    upid = api.send("POST", VM, **LIVE).data
    assert gate.reached.wait(10)
    assert (guest.node, guest.config["lock"]) == ("pve1", "migrate")
    gate.release()
    assert "link down" in api.finish(upid)[1]
    assert site.peak_memory == before | {"pve2": before["pve2"] + 1000}
    assert (site.peak_migrations, [record.ok for record in site.migrations]) == (1, [False])


def test_migration_problems_come_after_the_move(site, api):
    guest = site.add_vm(300, "vm", "pve1")
    site.faults.fail_task("qmigrate", after_effect=True)
    assert (api.run("POST", VM, **LIVE)[0], guest.node) == ("migration problems", "pve2")


def test_a_running_container_moves_only_by_restart(site, api):
    guest = site.guests[200]
    assert "--restart" in api.send("POST", CT, target="pve2").reason
    assert "not implemented" in api.run("POST", CT, target="pve2", online=1)[1]
    assert api.run("POST", CT, target="pve2", restart=1)[0] == "OK"
    assert (guest.node, guest.running, guest.stops) == ("pve2", True, 1)


def test_a_bind_mount_ties_a_container_down_unless_marked_shared(site, api):
    site.guests[200].config["mp0"] = "/srv/data,mp=/data"
    assert "local bind mount point 'mp0'" in api.run("POST", CT, target="pve2", restart=1)[1]
    site.guests[200].config["mp0"] += ",shared=1"
    assert api.run("POST", CT, target="pve2", restart=1)[0] == "OK"


def test_a_container_is_left_stopped_on_a_node_without_its_bridge(site, api):
    site.nodes["pve2"].bridges = ()
    assert api.run("POST", CT, target="pve2", restart=1)[0] == "migration problems"
    assert (site.guests[200].node, site.guests[200].running) == ("pve2", False)
