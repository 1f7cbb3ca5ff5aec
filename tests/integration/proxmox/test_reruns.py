"""Runs that die, lose a reply, or meet another run."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from lab.proxmox.sites import ceph_site, empty_site
from support.modules import blockers, call, entry

VM = entry("db", control_plane="prod", storage="local-lvm", only_hosts="pve3", disk=10)
DRAIN = {"hosts": "pve1", "state": "drained", "allow": "restart,shutdown"}
RESTORE = {"hosts": "pve1", "state": "in_service"}
WRITES = ("POST", "PUT", "DELETE")


@pytest.fixture
def version():
    return 9


def intents(cluster):
    return [name for name in cluster.pools if "intent" in name]


def state(cluster):
    return {guest.name: (guest.node, guest.running, guest.tags) for guest in cluster.guests.values()}


def cut_off(cluster):
    """From now on no write has any effect, which is all that the cluster sees of a run's death."""
    for method in WRITES:
        cluster.faults.reply(method, "", text="the run is dead", times=None)


def bury(cluster):
    """Lets writes through again, and spares the next run the minute that it would watch the dead lease for."""
    cluster.faults.answers.clear()
    cluster.faults.calls.clear()
    for name, pool in cluster.pools.items():
        if "lease" in name:
            pool.comment = json.dumps({**json.loads(pool.comment), "lifetime": 0})


def died_after(writes, cluster, site, module, **options):
    seen = count()
    for method in WRITES:
        cluster.faults.call(method, "", lambda: next(seen) == writes and cut_off(cluster), times=None)
    result = call(module, **site.connection, concurrency=1, **options)
    bury(cluster)
    return "failed" in result


@pytest.mark.sweep
def test_provisioning_that_dies_after_any_write_is_finished_by_a_rerun(serve):
    for writes in count():
        cluster = empty_site()
        site = serve(cluster)
        if not died_after(writes, cluster, site, "vm", vms=[VM]):
            break
        site.provision(VM)

        db = cluster.guest("db")
        assert (db.node, db.running, db.config["memory"], len(cluster.guests)) == ("pve3", True, 4096, 2)
        assert (db.config["scsi0"].endswith("size=10G"), "berth.name.db" in db.tags, intents(cluster)) == (
            True,
            True,
            [],
        )
    assert writes >= 9


@pytest.mark.sweep
def test_provisioning_that_dies_after_any_write_is_undone_by_deprovisioning(serve):
    for writes in count():
        cluster = empty_site()
        site = serve(cluster)
        if not died_after(writes, cluster, site, "vm", vms=[VM]):
            break
        site.delete(VM)

        assert (list(cluster.guests), intents(cluster)) == ([9000], [])
    assert writes >= 9


def site_with_every_kind_of_move():
    cluster = ceph_site(task_seconds=0.01, ha_seconds=0.02)
    cluster.add_mapping("pci", "nic", nodes=["pve1", "pve2"])
    cluster.add_vm(120, "mapped", "pve1", hostpci0="mapping=nic")
    return cluster


@pytest.mark.parametrize("then", ["drain again", "restore at once"])
@pytest.mark.sweep
def test_a_drain_that_dies_after_any_write_loses_no_vm(serve, then):
    for writes in count():
        cluster = site_with_every_kind_of_move()
        site, before = serve(cluster), state(cluster)
        if not died_after(writes, cluster, site, "host_maintenance", **DRAIN):
            break
        if then == "drain again":
            assert site.call("host_maintenance", **DRAIN)["hosts"][0]["vms"] == ["gpu-1"]
        site.call("host_maintenance", **RESTORE)

        assert (state(cluster), intents(cluster)) == (before, [])
    assert writes >= 20


@pytest.mark.sweep
def test_a_restore_that_dies_after_any_write_is_finished_by_a_rerun(serve):
    for writes in count():
        cluster = site_with_every_kind_of_move()
        site, before = serve(cluster), state(cluster)
        site.call("host_maintenance", **DRAIN)
        if not died_after(writes, cluster, site, "host_maintenance", **RESTORE):
            break
        site.call("host_maintenance", **RESTORE)

        assert (state(cluster), intents(cluster)) == (before, [])
    assert writes >= 18


def test_a_clone_that_outlives_its_run_holds_its_room_and_is_adopted(cluster, site):
    big = entry("big", memory="100GiB", only_hosts="pve2")
    gate = cluster.faults.hold_task("qmclone")
    site.provision(big, wait_timeout=1, fails="timeout")

    assert "pve2: 28 GiB free" in site.provision({**big, "name": "rival"}, fails="no_fit")["msg"]
    assert blockers(site.drain("pve2", fails="blocked")) == {"big": "unfinished"}

    gate.release()
    assert site.provision(big)["plan"]["steps"][0]["reason"] == "resume"
    assert (cluster.guest("big").running, len(cluster.guests), intents(cluster)) == (True, 2, [])


def test_a_migration_that_outlives_its_run_holds_room_on_both_nodes_and_is_waited_for(cluster, site):
    vm = cluster.add_vm(100, "big", "pve1", memory=100 * 1024)
    gate = cluster.faults.hold_task("qmigrate")
    site.drain("pve1", wait_timeout=1, fails="timeout")

    assert "pve2: 28 GiB free" in site.select(entry("rival", memory="29GiB", only_hosts="pve2"), fails="no_fit")["msg"]

    assert site.call("host_maintenance", check=True, **RESTORE)["summary"].splitlines()[1:3] == [
        "  1  big: pve1 -> pve2 (live)",
        "  2  pve1: uncordon",
    ]

    cluster.faults.call("GET", "/cluster/resources", gate.release, skip=4)
    assert site.call("host_maintenance", **RESTORE)["summary"].splitlines()[1:] == [
        "  1  big: pve1 -> pve2 (live)",
        "  2  pve1: uncordon",
        "  3  big: pve2 -> pve1 (live)",
        "pve1 is in service.",
    ]
    assert (vm.node, vm.tags, intents(cluster)) == ("pve1", set(), [])


def test_a_stranger_under_a_dead_runs_id_is_not_adopted(cluster, site):
    cluster.faults.call("POST", "/clone", lambda: cut_off(cluster))
    site.provision(entry("ours"), fails="api_error")
    bury(cluster)
    theirs = cluster.add_vm(100, "theirs", "pve1", running=False)

    assert site.provision(entry("ours"))["vms"][0]["id"] == "101"
    assert (theirs.tags, theirs.running, intents(cluster)) == (set(), False, [])


@pytest.mark.parametrize(("method", "path"), [("POST", "/clone"), ("POST", "/pools"), ("DELETE", "/pools")])
def test_a_write_whose_reply_is_lost_is_found_by_reading_and_not_sent_again(cluster, site, method, path):
    site.cordon("pve3")
    cluster.faults.drop(method, path, times=None, after_effect=True)

    site.provision(entry("web"))

    assert (cluster.guest("web").running, len(cluster.guests), intents(cluster)) == (True, 2, [])


def test_a_failed_clone_leaves_nothing(cluster, site):
    cluster.faults.fail_task("qmclone", log="rbd error: no space")

    assert "rbd error: no space" in site.provision(entry("web"), fails="task_failed")["msg"]
    assert (list(cluster.guests), intents(cluster)) == ([9000], [])


def test_runs_at_once_neither_overbook_nor_make_a_vm_twice(cluster, site):
    cluster.sample_seconds = 600

    def provision(name):
        return call("vm", **site.connection, vms=[entry("common", memory="100GiB"), entry(name, memory="100GiB")])

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(provision, "abcd"))

    assert sorted(result.get("error", {}).get("code", "") for result in results) == ["", "", "no_fit", "no_fit"]
    assert (len(cluster.guests), cluster.guest("common").running) == (4, True)
    assert max(cluster.peak_memory.values()) == 100 * 1024


def test_two_drains_at_once_never_cost_the_quorum(site):
    def drain(host):
        return call("host_maintenance", **site.connection, hosts=host, state="drained")

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(drain, ["pve2", "pve3"]))

    assert sorted(result.get("error", {}).get("code", "") for result in results) == ["", "blocked"]


def test_an_intent_that_outlasts_its_finished_vm_hides_nothing(cluster, site):
    cluster.faults.reply("DELETE", "/pools")
    site.provision(entry("web"), fails="api_error")
    cluster.move_by_hand(100, "pve2")

    assert site.call("vm_info", name="web")["summary"] == "web (id 100): running on pve2"
    site.drain("pve2")
    assert (cluster.guests[100].node, intents(cluster)) == ("pve1", [])


def test_a_clone_lock_with_no_task_behind_it_is_reported_and_not_waited_for(cluster, site):
    cluster.faults.reply("PUT", "/config")
    site.provision(entry("web"), fails="api_error")
    cluster.guests[100].config["lock"] = "clone"

    assert "`qm unlock 100` on pve1" in site.provision(entry("web"), fails="stale_lock")["msg"]


def test_a_move_that_ended_unseen_is_closed_by_the_next_run(cluster, site):
    cluster.add_vm(100, "web", "pve1")
    cluster.faults.reply("DELETE", "/pools")
    site.drain("pve1", fails="api_error")

    assert "web: close an earlier run's work, which left it on pve2" in site.drain("pve1")["summary"]
    assert (intents(cluster), len(cluster.migrations)) == ([], 1)
