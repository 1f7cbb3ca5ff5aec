"""Replicated guests go to their replicas, and wait for a sync that holds their migration lock."""

import pytest

from support.modules import blockers, moves


@pytest.fixture
def cluster(cluster):
    """pve2 is a little emptier than pve3."""
    cluster.add_storage("zfs", size_gib=2000, shared=False, kind="zfspool")
    cluster.add_vm(110, "filler", "pve3")
    return cluster


def facts_of(site, name):
    return next(vm for vm in site.call("fleet_info")["fleet"]["vms"] if vm["name"] == name)


@pytest.mark.parametrize(("job", "target"), [({}, "pve3"), ({"synced": False}, "pve2"), ({"removing": True}, "pve2")])
def test_a_container_goes_to_a_replica_that_is_there(cluster, site, job, target):
    cluster.add_container(100, "ct", "pve1", storage="zfs", disk_gib=500)
    cluster.add_replication(100, "pve3", **job)

    assert moves(site.drain("pve1", allow="restart")) == {"ct": (target, "restart")}


def test_a_vm_moves_live_along_a_job_that_has_never_synced_if_there_is_space(cluster, site):
    cluster.add_vm(100, "vm", "pve1", storage="zfs", disk_gib=1500)
    cluster.add_replication(100, "pve3", synced=False)
    assert moves(site.drain("pve1", check=True)) == {"vm": ("pve3", "live")}

    cluster.add_vm(101, "takes-the-space", "pve3", storage="zfs", disk_gib=1500)
    site.drain("pve1", fails="blocked")


def test_a_job_that_is_being_removed_bars_its_target_and_any_live_move(cluster, site):
    cluster.add_vm(100, "vm", "pve1", storage="zfs")
    cluster.add_replication(100, "pve2", removing=True)

    assert list(blockers(site.drain("pve1", fails="blocked"))) == ["vm"]
    assert moves(site.drain("pve1", allow="restart")) == {"vm": ("pve3", "restart")}


def test_a_job_binds_a_vm_that_has_no_local_disk_left(cluster, site):
    cluster.add_vm(100, "vm", "pve1")
    cluster.add_replication(100, "pve3")

    assert moves(site.drain("pve1")) == {"vm": ("pve3", "live")}


def test_snapshots_of_a_disk_that_is_left_out_of_replication_need_a_restart(cluster, site):
    cluster.add_vm(100, "vm", "pve1", storage="zfs", scsi1="zfs:vm-100-disk-1,replicate=0,size=4G")
    cluster.add_snapshot(100, "a")
    cluster.add_replication(100, "pve3")

    assert blockers(site.drain("pve1", fails="blocked")) == {"vm": "needs_restart"}


@pytest.mark.parametrize("settings", [{}, {"lock": "backup"}, {"hostpci0": "0000:01:00.0"}])
def test_an_inspected_vm_says_where_its_data_is_whatever_holds_it(cluster, site, settings):
    cluster.add_vm(100, "vm", "pve1", storage="zfs", **settings)
    cluster.add_replication(100, "pve3")

    vm = facts_of(site, "vm")

    assert (list(vm["disks"]), vm["mobility"]["replicas"]) == (["zfs"], ["pve3"])


@pytest.mark.parametrize("ha", [False, True])
@pytest.mark.parametrize("kind", ["live", "restart", "container"])
def test_a_sync_is_waited_for_before_the_guest_is_stopped(cluster, site, kind, ha):
    cluster.add_mapping("usb", "dongle", nodes=["pve1", "pve3"])
    add = cluster.add_container if kind == "container" else cluster.add_vm
    guest = add(100, "vm", "pve1", storage="zfs", **({"usb0": "mapping=dongle"} if kind == "restart" else {}))
    job, stops = cluster.add_replication(100, "pve3"), []
    job.syncing = True
    if ha:
        cluster.add_ha(100)

    def end_sync():
        stops.append(guest.stops)
        job.syncing = False

    cluster.faults.call("GET", "/nodes/pve1/replication", end_sync, skip=5)

    site.drain("pve1", allow="restart")

    assert (guest.node, guest.running, stops, guest.stops) == ("pve3", True, [0], int(kind != "live"))


@pytest.mark.parametrize("ha", [False, True])
def test_a_migration_that_meets_the_lock_is_tried_again(cluster, site, ha):
    vm = cluster.add_vm(100, "vm", "pve1")
    if ha:
        cluster.add_ha(100)
    cluster.migration_locks.add(100)
    cluster.faults.call("POST", "/qemu/100/migrate", cluster.migration_locks.clear, skip=2)

    site.drain("pve1")

    assert (vm.node, vm.stops) == ("pve2", 0)


def test_a_sync_that_outlasts_the_wait_costs_no_downtime(cluster, site):
    container = cluster.add_container(100, "ct", "pve1", storage="zfs")
    cluster.add_replication(100, "pve3").syncing = True

    result = site.drain("pve1", allow="restart", wait_timeout=1, fails="timeout")

    assert "replication" in result["msg"]
    assert (container.node, container.stops, container.tags) == ("pve1", 0, set())


@pytest.mark.parametrize("version", [9])
def test_a_companion_is_not_stopped_while_its_leader_syncs(cluster, site):
    for vmid in (100, 101):
        cluster.add_container(vmid, f"ct-{vmid}", "pve1", storage="zfs")
        cluster.add_ha(vmid)
    cluster.add_ha_rule("together", type="resource-affinity", affinity="positive", resources="ct:100,ct:101")
    cluster.add_replication(100, "pve3").syncing = True

    site.drain("pve1", allow="restart", wait_timeout=1, fails="timeout")

    assert [cluster.guests[vmid].stops for vmid in (100, 101)] == [0, 0]
