"""How each kind of guest leaves a node. The lab refuses what Proxmox refuses, so a wrong verdict fails the move."""

import pytest

from support.modules import blockers, moves

LOCAL = {"storage": "local-lvm"}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"hostpci0": "0000:01:00.0"}, "passthrough"),
        ({"usb0": "host=1234:5678"}, "passthrough"),
        ({"serial0": "/dev/ttyS0"}, "passthrough"),
        ({"ivshmem": "size=32"}, "passthrough"),
        ({"ide0": "local:iso/debian.iso,media=cdrom"}, "local_media"),
        ({"ide0": "cdrom,media=cdrom"}, "local_media"),
        ({"scsi1": "/dev/disk/by-id/ata-1,size=100G"}, "local_path"),
        ({"scsi0": "zfs:base-9000-disk-0/vm-100-disk-0,size=4G"}, "linked_clone"),
        ({"scsi0": "zfs:base-9000-disk-0/vm-100-disk-0,size=4G", "running": False}, "linked_clone"),
        ({**LOCAL, "parent": "before-upgrade"}, "snapshots"),
        ({"storage": "zfs", "parent": "before-upgrade"}, "needs_restart"),
        ({"lock": "create"}, "locked"),
        ({"net0": "virtio=BC:24:11:00:00:01,bridge=vmbr7"}, "network"),
        ({"storage": "only-here"}, "no_storage"),
        ({"sockets": 2, "cores": 9, "vcpus": 2}, "host_cpu"),
        ({"tags": "plb_ignore_dev"}, "pinned"),
        ({"tags": "plb_pin_pve1"}, "only_hosts"),
    ],
)
def test_what_cannot_move_is_a_named_blocker(cluster, site, settings, reason):
    cluster.add_storage("zfs", size_gib=100, shared=False, kind="zfspool")
    cluster.add_storage("only-here", size_gib=100, shared=False, nodes=["pve1"])
    cluster.add_vm(100, "vm", "pve1", **settings)

    assert blockers(site.drain("pve1", fails="blocked")) == {"vm": reason}


@pytest.mark.parametrize(
    ("settings", "mode"),
    [
        ({"serial0": "socket", "usb0": "spice", "ide0": "none,media=cdrom"}, "live"),
        ({**LOCAL, "ide2": "local-lvm:vm-100-cloudinit,media=cdrom"}, "live"),
        ({"scsi1": "/dev/mapper/lun1,shared=1,size=100G"}, "live"),
        ({"parent": "before-upgrade"}, "live"),
        ({"hostpci0": "mapping=vgpu"}, "live"),
        ({"cpu": "host"}, "live"),
        ({**LOCAL, "running": False}, "offline"),
        ({"hostpci0": "mapping=gpu", "running": False}, "offline"),
        ({"hostpci0": "mapping=gpu"}, "restart"),
        ({"usb0": "mapping=dongle"}, "restart"),
        ({"storage": "zfs", "parent": "before-upgrade"}, "restart"),
    ],
)
def test_a_vm_leaves_and_returns_in_the_gentlest_way(cluster, site, settings, mode):
    cluster.add_storage("zfs", size_gib=100, shared=False, kind="zfspool")
    for kind, name, live in (("pci", "gpu", False), ("pci", "vgpu", True), ("usb", "dongle", False)):
        cluster.add_mapping(kind, name, nodes=["pve1", "pve3"], live=live)
    vm = cluster.add_vm(100, "vm", "pve1", **settings)
    target = "pve3" if "mapping" in str(settings) else "pve2"

    assert moves(site.drain("pve1", allow="restart, shutdown")) == {"vm": (target, mode)}
    assert (vm.node, vm.running, vm.stops) == (target, mode != "offline", int(mode == "restart"))
    assert moves(site.restore("pve1")) == {"vm": ("pve1", mode)}
    assert (vm.node, vm.running, vm.tags) == ("pve1", mode != "offline", set())


def test_containers(cluster, site):
    cluster.add_container(200, "running", "pve1", storage="local-lvm")
    cluster.add_container(201, "stopped", "pve1", running=False)
    cluster.add_container(202, "bound", "pve1", mp0="/srv/media,mp=/media")
    cluster.add_container(203, "shared-mount", "pve1", mp0="/mnt/nfs,mp=/data,shared=1")

    result = site.drain("pve1", allow="restart", all_or_nothing=False)

    assert {name: mode for name, (_, mode) in moves(result).items()} == {
        "running": "restart",
        "stopped": "offline",
        "shared-mount": "restart",
    }
    assert blockers(result) == {"bound": "local_path"}
    assert [cluster.guests[vmid].running for vmid in (200, 201, 202, 203)] == [True, False, True, True]


def test_a_vm_with_its_hosts_cpu_moves_live_only_to_a_node_with_every_flag(cluster, site):
    cluster.add_node("new1", cpus=16, memory_gib=64, cpu_flags="fpu sse2 avx512f")
    cluster.add_node("new2", cpus=16, memory_gib=32, cpu_flags="fpu sse2 avx512f amx")
    cluster.add_vm(100, "vm", "new1", cpu="host")

    assert moves(site.drain("new1", allow="restart", check=True)) == {"vm": ("new2", "live")}

    site.cordon("new2")
    assert "lacks avx512f" in site.drain("new1", fails="blocked")["msg"]
    assert moves(site.drain("new1", allow="restart")) == {"vm": ("pve1", "restart")}


def test_a_replicated_vm_moves_live_to_its_replica(cluster, site):
    cluster.add_storage("zfs", size_gib=100, shared=False, kind="zfspool")
    cluster.add_vm(100, "vm", "pve1", storage="zfs", parent="snap")
    cluster.add_replication(100, "pve3")

    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


def test_a_paused_vm_counts_as_running(cluster, site):
    cluster.add_vm(100, "vm", "pve1").paused = True

    assert moves(site.drain("pve1")) == {"vm": ("pve2", "live")}


def test_proxlb_tags_are_rules(cluster, site):
    cluster.add_vm(100, "ntp-1", "pve1", tags="plb_anti_affinity_ntp")
    cluster.add_vm(101, "ntp-2", "pve2", memory=512, tags="plb_anti_affinity_ntp")
    cluster.add_vm(102, "app", "pve1", tags="plb_affinity_shop")
    cluster.add_vm(103, "cache", "pve1", tags="plb_affinity_shop")
    cluster.add_vm(104, "licensed", "pve1", tags="plb_pin_pve1;plb_pin_pve3")
    cluster.add_vm(105, "mistyped", "pve1", tags="plb_pin_gone")
    cluster.add_vm(106, "filler", "pve3", memory=65536)

    targets = {name: host for name, (host, _) in moves(site.drain("pve1")).items()}

    assert targets == {"ntp-1": "pve3", "app": "pve2", "cache": "pve2", "licensed": "pve3", "mistyped": "pve2"}
    new = {"name": "ntp-3", "cpu": 1, "memory": 512}
    assert "barred by anti_affinity" in site.select({**new, "anti_affinity": "ntp"}, fails="no_fit")["msg"]
    assert site.select({**new, "tags": "plb_pin_pve3"})["host"] == "pve3"


def test_a_failed_restart_move_starts_the_vm_again_where_it_was(cluster, site):
    cluster.add_mapping("pci", "gpu", nodes=["pve1", "pve2"])
    vm = cluster.add_vm(100, "vm", "pve1", hostpci0="mapping=gpu")
    cluster.faults.fail_task("qmigrate", vmid=100, log="ssh: connection refused")

    site.drain("pve1", allow="restart", fails="task_failed")

    assert (vm.node, vm.running, vm.tags) == ("pve1", True, set())


def test_a_migration_that_fails_after_the_guest_has_arrived_is_a_warning(cluster, site):
    cluster.add_vm(100, "vm", "pve1")
    cluster.faults.fail_task("qmigrate", vmid=100, log="cleanup failed", after_effect=True)

    result = site.drain("pve1")

    assert [warning for warning in result["warnings"] if "vm arrived on pve2, but" in warning]


def test_a_guest_that_ignores_shutdown_is_never_forced_off(cluster, site):
    vm = cluster.add_vm(100, "vm", "pve1", hostpci0="0000:01:00.0")
    vm.ignores_shutdown = True

    site.drain("pve1", allow="shutdown", fails="task_failed")

    assert (vm.running, vm.stops) == (True, 0)


def test_nothing_new_starts_after_a_failure_and_no_vm_is_stopped_for_nothing(cluster, site):
    cluster.add_vm(100, "a", "pve1")
    cluster.add_vm(101, "b", "pve1")
    gpu = cluster.add_vm(102, "a-gpu", "pve1", hostpci0="0000:01:00.0")
    cluster.faults.fail_task("qmigrate", vmid=100, log="link down")

    result = site.drain("pve1", allow="shutdown", concurrency=1, fails="task_failed")

    assert [step["state"] for step in result["steps"]] == ["done", "failed", "pending", "pending"]
    assert "Steps done: 1, failed: 1, not started: 2" in result["msg"]
    assert (result["changed"], gpu.running) == (True, True)
    assert site.drain("pve1", allow="shutdown")["complete"]


def test_restore_starts_only_what_the_drain_stopped(cluster, site):
    on = cluster.add_vm(100, "on", "pve1", hostpci0="0000:01:00.0")
    off = cluster.add_vm(101, "off", "pve1", hostpci0="0000:02:00.0", running=False)

    site.drain("pve1", allow="shutdown")
    site.restore("pve1")

    assert (on.running, off.running) == (True, False)


def test_a_vm_that_somebody_puts_on_the_host_meanwhile_fails_the_drain(cluster, site):
    cluster.add_vm(100, "vm", "pve1")
    cluster.faults.call("POST", "/qemu/100/migrate", lambda: cluster.add_vm(101, "late", "pve1"))

    assert "late on pve1" in site.drain("pve1", fails="not_drained")["msg"]


@pytest.fixture
def mapped(cluster):
    """A VM that moves by restart."""
    cluster.add_mapping("pci", "gpu", nodes=["pve1", "pve2"])
    return cluster.add_vm(100, "vm", "pve1", hostpci0="mapping=gpu")


def test_a_guest_that_powers_off_too_late_is_started_by_the_rerun(site, mapped):
    mapped.ignores_shutdown = True
    site.drain("pve1", allow="restart", fails="task_failed")
    mapped.running = False

    site.drain("pve1", allow="restart")

    assert (mapped.node, mapped.running) == ("pve2", True)


def test_a_vm_is_started_again_when_its_migration_cannot_even_be_asked_for(cluster, site, mapped):
    cluster.faults.reply("POST", "/migrate", status=595, text="No route to host", times=None)

    site.drain("pve1", allow="restart", fails="unreachable")

    assert (mapped.node, mapped.running) == ("pve1", True)


def test_a_vm_that_does_not_start_on_its_target_is_taken_back(cluster, site, mapped):
    cluster.faults.fail_task("qmstart", vmid=100, log="hook script not found")

    result = site.drain("pve1", allow="restart", fails="task_failed")

    assert "it does not start on pve2, and runs on pve1 again" in result["msg"]
    assert (mapped.node, mapped.running, mapped.tags) == ("pve1", True, set())


def test_an_offline_move_is_not_made_live_behind_the_plans_back(cluster, site):
    vm = cluster.add_vm(100, "vm", "pve1", running=False)
    cluster.faults.call("PUT", "/qemu/100/config", lambda: setattr(vm, "running", True))

    site.drain("pve1", fails="vm_changed")

    assert (vm.node, cluster.migrations) == ("pve1", [])


def test_a_containers_hand_written_devices_are_seen(cluster, site):
    for vmid, name, device in ((200, "media", "/dev/dri"), (201, "vpn", "/dev/net/tun")):
        cluster.add_container(vmid, name, "pve1", lxc=[["lxc.mount.entry", f"{device} {device[1:]} none bind"]])

    assert blockers(site.drain("pve1", allow="restart", fails="blocked")) == {"media": "passthrough"}


@pytest.mark.parametrize(("option", "fails"), [("", None), (",replicate=0", "blocked")])
def test_a_replicated_disk_needs_no_second_room_beside_its_replica(cluster, site, option, fails):
    cluster.add_storage("zfs", size_gib=1000, shared=False, kind="zfspool", nodes=["pve1", "pve2"])
    cluster.add_vm(100, "vm", "pve1", storage="zfs", disk_gib=600).config["scsi0"] += option
    cluster.add_vm(101, "stands-for-the-replica", "pve2", storage="zfs", disk_gib=600)
    cluster.add_replication(100, "pve2")

    assert moves(site.drain("pve1", check=True, fails=fails)) == ({} if fails else {"vm": ("pve2", "live")})
