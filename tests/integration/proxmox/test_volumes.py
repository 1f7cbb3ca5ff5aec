"""Volumes are judged as Proxmox judges them: one by one, by owner, content and what refers to them."""

import pytest

from support.modules import blockers, entry, moves


@pytest.fixture
def cluster(cluster):
    cluster.add_storage("zfs", shared=False, kind="zfspool")
    cluster.add_storage("files", shared=False, kind="dir")
    cluster.add_storage("chain", shared=False, kind="dir", volume_chain=True)
    cluster.add_storage("thick", shared=False, kind="lvm", volume_chain=True)
    cluster.add_storage("isos", kind="nfs", content="iso")
    return cluster


def assert_blocked_unharmed(cluster, site, reason):
    result = site.drain("pve1", allow="restart", fails="blocked")
    assert (blockers(result), cluster.guests[100].stops, cluster.migrations) == ({"vm": reason}, 0, [])
    return result["msg"]


@pytest.mark.parametrize("storage", ["chain", "thick"])
def test_qcow2_snapshots_in_a_volume_chain_cannot_travel(cluster, site, storage):
    cluster.add_vm(100, "vm", "pve1", storage=storage)
    cluster.add_snapshot(100, "a")

    assert_blocked_unharmed(cluster, site, "snapshots")


def test_qcow2_snapshots_inside_their_file_travel_by_restart(cluster, site):
    cluster.add_vm(100, "vm", "pve1", storage="files")
    cluster.add_snapshot(100, "a")

    assert moves(site.drain("pve1", allow="restart")) == {"vm": ("pve2", "restart")}


@pytest.mark.parametrize("add", ["add_vm", "add_container"])
def test_a_snapshot_counts_though_the_guest_has_no_parent(cluster, site, add):
    guest = getattr(cluster, add)(100, "vm", "pve1", storage="local-lvm")
    cluster.add_snapshot(100, "a")
    cluster.add_snapshot(100, "b")
    cluster.roll_back(100, "a")
    cluster.delete_snapshot(100, "a")
    assert "parent" not in guest.config

    assert_blocked_unharmed(cluster, site, "snapshots")


def test_a_local_disk_that_is_newer_than_the_snapshots_moves_live(cluster, site):
    vm = cluster.add_vm(100, "vm", "pve1")
    cluster.add_snapshot(100, "a")
    vm.config["scsi1"] = "local-lvm:vm-100-disk-1,size=4G"

    assert moves(site.drain("pve1")) == {"vm": ("pve2", "live")}


def test_a_snapshots_memory_on_local_storage_moves_live(cluster, site):
    cluster.add_vm(100, "vm", "pve1")
    cluster.add_snapshot(100, "a", state_on="local-lvm")
    cluster.add_vm(101, "leaves-no-space-for-it", "pve2", memory=512, storage="local-lvm", disk_gib=511)
    cluster.add_vm(102, "filler", "pve3", memory=65536)

    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


@pytest.mark.parametrize(
    ("add", "key", "value", "reason"),
    [
        ("add_vm", "ide0", "local:iso/debian.iso,media=cdrom", "local_media"),
        ("add_vm", "scsi1", "local-lvm:vm-100-disk-1,size=4G", "snapshots"),
        ("add_container", "mp0", "local-lvm:vm-100-disk-1,mp=/data,size=4G", "snapshots"),
    ],
)
def test_a_volume_that_only_a_snapshot_names_counts(cluster, site, add, key, value, reason):
    guest = getattr(cluster, add)(100, "vm", "pve1", **{key: value})
    cluster.add_snapshot(100, "a")
    del guest.config[key]

    assert "snapshot" in assert_blocked_unharmed(cluster, site, reason)


def test_a_shared_storage_that_only_a_snapshot_names_must_be_on_the_target(cluster, site):
    cluster.add_storage("old-nas", kind="nfs", content="iso", nodes=["pve1", "pve3"])
    vm = cluster.add_vm(100, "vm", "pve1", ide0="old-nas:iso/debian.iso,media=cdrom")
    cluster.add_snapshot(100, "a")
    del vm.config["ide0"]

    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


@pytest.mark.parametrize(
    ("add", "settings", "reason"),
    [
        ("add_vm", {"scsi1": "local-lvm:vm-9999-pvc-0a1b,size=1G"}, "foreign_volume"),
        ("add_vm", {"unused0": "zfs:vm-101-disk-0"}, "foreign_volume"),
        ("add_vm", {"scsi1": "files:9999/vm-100-disk-1.raw,size=1G"}, "foreign_volume"),
        ("add_vm", {"scsi1": "local-lvm:vm-9999-disk-0,shared=1,size=1G"}, "foreign_volume"),
        ("add_container", {"mp0": "zfs:subvol-101-disk-1,mp=/data,size=1G"}, "foreign_volume"),
        ("add_vm", {"ide0": "local:iso/web_cloudinit.iso,media=cdrom"}, "local_media"),
        ("add_vm", {"storage": "thick", "running": False}, "storage_type"),
        ("add_vm", {"storage": "thick", "unused0": "thick:vm-100-disk-1.qcow2"}, "storage_type"),
        ("add_vm", {"storage": "thick", "usb0": "mapping=dongle"}, "storage_type"),
        ("add_vm", {"storage": "lun"}, "storage_type"),
        ("add_vm", {"ide0": "ceph:iso/debian.iso,media=cdrom"}, "storage_type"),
        ("add_container", {"storage": "vms-only"}, "storage_type"),
    ],
)
def test_a_volume_that_proxmox_would_refuse_is_a_blocker(cluster, site, add, settings, reason):
    cluster.add_storage("lun", shared=False, kind="iscsi")
    cluster.add_storage("vms-only", content="images")
    cluster.add_mapping("usb", "dongle", nodes=["pve1", "pve2"])
    getattr(cluster, add)(100, "vm", "pve1", **settings)

    assert_blocked_unharmed(cluster, site, reason)


@pytest.mark.parametrize(
    "settings",
    [
        {"ide2": "isos:iso/web_cloudinit.iso,media=cdrom"},
        {"ide2": "isos:iso/cloudinit.iso,media=cdrom"},
        {"scsi1": "ceph:vm-9999-pvc-0a1b,size=1G"},
        {"scsi1": "files:100/data.raw,size=1G"},
        {"storage": "thick"},
    ],
)
def test_a_volume_that_proxmox_would_take_moves_live(cluster, site, settings):
    cluster.add_vm(100, "vm", "pve1", **settings)

    assert moves(site.drain("pve1")) == {"vm": ("pve2", "live")}


def test_a_local_volume_is_copied_though_it_is_marked_shared(cluster, site):
    cluster.add_vm(100, "vm", "pve1", scsi1="local-lvm:vm-100-disk-1,shared=1,size=300G")
    cluster.add_vm(101, "other", "pve2", memory=512, storage="local-lvm", disk_gib=300)
    cluster.add_vm(102, "filler", "pve3", memory=65536)

    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


def test_a_local_cloud_init_drive_needs_its_storage_and_is_not_the_vms_data(cluster, site):
    cluster.add_storage("small", shared=False, nodes=["pve1", "pve3"])
    cluster.add_vm(100, "vm", "pve1", ide2="small:vm-100-cloudinit,media=cdrom")

    assert list(site.call("fleet_info")["fleet"]["vms"][0]["disks"]) == ["ceph"]
    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


def test_an_aborted_migration_quotes_the_line_that_has_no_mark(cluster, site):
    vm = cluster.add_vm(100, "vm", "pve1", storage="local-lvm")
    cluster.faults.call("POST", "/qemu/100/migrate", lambda: cluster.add_snapshot(100, "late"))

    message = site.drain("pve1", fails="task_failed")["msg"]

    assert "can't migrate local disk 'local-lvm:vm-100-disk-0': online storage migration not possible" in message
    assert ("conntrack" in message, vm.node) == (False, "pve1")


def test_a_hibernated_vm_stays_like_any_stopped_vm(cluster, site):
    vm = cluster.add_vm(100, "vm", "pve1")
    cluster.hibernate(100)

    assert blockers(site.drain("pve1", fails="blocked")) == {"vm": "hibernated"}
    assert site.drain("pve1", allow="shutdown")["complete"]
    assert site.restore("pve1")["complete"]
    assert (vm.node, vm.running, vm.config["lock"]) == ("pve1", False, "suspended")


def test_a_clone_that_is_moved_to_its_node_is_made_in_a_format_that_can_move(cluster, site):
    site.provision(entry("db", storage="thick", only_hosts="pve3"))

    assert (cluster.guest("db").node, cluster.guest("db").running) == ("pve3", True)
