"""Failures that users of similar tools reported, each with the right outcome."""

from lab.proxmox import Cluster
from support.modules import blockers, entry, moves


def small_cluster(version, **nodes):
    cluster = Cluster(version)
    for name, (cpus, memory_gib) in nodes.items():
        cluster.add_node(name, cpus=cpus, memory_gib=memory_gib)
    cluster.add_storage("ceph", size_gib=4096, shared=True, kind="rbd")
    return cluster


def test_an_ha_move_ends_on_arrival_and_concurrency_holds(cluster, site, clock):
    cluster.task_seconds = 0.1
    for vmid in range(100, 105):
        cluster.add_vm(vmid, f"app-{vmid}", "pve1")
        cluster.add_ha(vmid)
    # The first migration lasts until a second one is under way.
    first = cluster.faults.hold_task("qmigrate")
    cluster.faults.call("GET", "", lambda: len(cluster.in_flight) > 1 and first.release(), times=None)

    with clock.stopped():
        site.drain("pve1", concurrency=2)

    assert [guest.name for guest in cluster.guests.values() if guest.node == "pve1"] == ["debian-12"]
    assert cluster.peak_migrations == 2


def test_a_failed_migration_fails_the_drain_with_the_cause_from_the_log(cluster, site):
    cluster.add_vm(100, "web", "pve1")
    cluster.faults.fail_task("qmigrate", vmid=100, log="no route to the migration network")

    result = site.drain("pve1", fails="task_failed")

    assert "no route to the migration network" in result["msg"]
    assert [step["state"] for step in result["steps"]] == ["done", "failed"]
    assert (cluster.guests[100].node, cluster.guests[100].tags) == ("pve1", set())


def test_one_slow_migration_leaves_the_other_slots_working(cluster, site, clock):
    for vmid in range(100, 105):
        cluster.add_vm(vmid, f"app-{vmid}", "pve1")
    slow = cluster.faults.hold_task("qmigrate", vmid=100)
    # Only the start of the last migration lets the first one end, so the drain hangs unless the others pass it.
    cluster.faults.call("POST", "/qemu/104/migrate", slow.release)

    with clock.stopped():
        site.drain("pve1", concurrency=2, wait_timeout=30)

    ended = [migration.vmid for migration in sorted(cluster.migrations, key=lambda migration: migration.ended)]
    assert ended[:3] == [101, 102, 103]


def test_a_host_with_fewer_cores_than_the_vm_is_refused_whatever_the_overcommit(version, serve):
    cluster = small_cluster(version, big=(32, 64), idle=(8, 512), busy=(32, 64))
    cluster.add_vm(100, "wide", "big", cores=16)
    cluster.add_vm(101, "other", "busy", memory=32768)
    site = serve(cluster)
    policy = {"cpu_overcommit": 100}

    assert moves(site.drain("big", policy=policy, check=True)) == {"wide": ("busy", "live")}
    result = site.select(
        {"name": "new", "cpu": 16, "memory": 1024, "only_hosts": "idle"}, policy=policy, fails="no_fit"
    )
    assert "idle: 8 cores in all, 16 cores wanted" in result["msg"]


def test_a_vm_that_fits_nowhere_blocks_the_drain_before_anything_moves(version, serve):
    cluster = small_cluster(version, a=(16, 64), b=(16, 64), c=(16, 64))
    cluster.add_vm(100, "large", "a", memory=40 * 1024)
    cluster.add_vm(101, "small", "a", memory=1024)
    cluster.add_vm(102, "on-b", "b", memory=40 * 1024)
    cluster.add_vm(103, "on-c", "c", memory=40 * 1024)

    result = serve(cluster).drain("a", policy={"reserved_memory": 0}, fails="blocked")

    assert blockers(result) == {"large": "no_room"}
    assert "24 GiB free, 40 GiB wanted" in result["msg"]
    assert (result["changed"], cluster.writes) == (False, [])


def test_no_parameter_of_version_9_is_sent_to_version_8(serve):
    cluster = small_cluster(8, a=(16, 64), b=(16, 64), c=(16, 64))
    cluster.add_vm(100, "web", "a")
    cluster.add_container(200, "dns", "a")
    cluster.add_ha(100)

    serve(cluster).drain("a", allow="restart")

    assert not [request for request in cluster.requests if request.status in (400, 501)]
    assert not [request for request in cluster.requests if "with-conntrack-state" in request.params]


def test_a_task_that_ends_with_warnings_succeeds_and_passes_them_on(cluster, site):
    cluster.faults.warn_task("qmstart", log="no efidisk configured")

    result = site.provision(entry("web"))

    assert cluster.guest("web").running
    assert [warning for warning in result["warnings"] if "no efidisk configured" in warning]


def test_provisioning_twice_returns_the_same_vm_and_never_the_template(cluster, site):
    cluster.sample_seconds = 600  # the cluster's listing does not know the new VM's name yet
    first = site.provision(entry("web"))
    cluster.requests.clear()

    second = site.provision(entry("web"))

    assert first["vms"][0]["id"] == second["vms"][0]["id"] == str(cluster.guest("web").vmid) != "9000"
    assert (first["changed"], second["changed"], cluster.writes) == (True, False, [])


def test_a_running_vm_takes_its_local_disk_to_a_host_with_the_storage_and_the_space(version, serve):
    cluster = small_cluster(version, a=(16, 64), bare=(16, 512), full=(16, 256), roomy=(16, 32))
    cluster.add_storage("fast", size_gib=100, shared=False, nodes=["a", "full", "roomy"])
    cluster.add_vm(100, "db", "a", storage="fast", disk_gib=60)
    cluster.add_vm(101, "filler", "full", storage="fast", disk_gib=50)

    serve(cluster).drain("a")

    assert (cluster.guests[100].node, cluster.guests[100].stops) == ("roomy", 0)


def test_four_runs_at_once_make_four_vms_with_four_ids(cluster, site, clock):
    results = clock.at_once(lambda name: site.provision(entry(name)), "abcd")

    assert sorted(result["vms"][0]["id"] for result in results) == ["100", "101", "102", "103"]
    assert sorted(guest.name for guest in cluster.guests.values()) == ["a", "b", "c", "d", "debian-12"]


def test_placement_goes_on_while_a_node_is_offline(cluster, site):
    cluster.set_online("pve2", False)

    result = site.provision(entry("web", count=2))

    assert result["placements"] == {"web-1": "pve1", "web-2": "pve3"}


def test_a_template_takes_no_room(cluster, site):
    cluster.add_template(9001, "huge", "pve2", memory=64 * 1024)

    assert site.select({"name": "big", "cpu": 1, "memory": "126GiB", "only_hosts": "pve2"})["host"] == "pve2"


def test_a_shared_template_reaches_local_storage_on_another_node(cluster, site):
    site.provision(entry("db", storage="local-lvm", only_hosts="pve3", disk=20))

    db = cluster.guest("db")
    assert (db.node, db.running, db.config["scsi0"]) == ("pve3", True, "local-lvm:vm-100-disk-0,size=20G")
    assert [(one.source, one.target, one.online) for one in cluster.migrations] == [("pve1", "pve3", False)]
