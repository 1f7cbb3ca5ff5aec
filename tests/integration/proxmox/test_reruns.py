"""Runs that leave work under way, or meet another run."""

import pytest
from integration.proxmox.jobs import bury, cut_off, intents

from support.modules import blockers, call, entry
from support.proxmox_resizing import add_web, size_of, wanting

RESTORE = {"hosts": "pve1", "state": "in_service"}


@pytest.fixture
def version():
    return 9


def test_a_clone_that_outlives_its_run_holds_its_room_and_is_adopted(cluster, site):
    big = entry("big", memory="100GiB", only_hosts="pve2")
    gate = cluster.faults.hold_task("qmclone")
    site.provision(big, wait_timeout=1, fails="timeout")

    assert "pve2: 26 GiB free" in site.provision({**big, "name": "rival"}, fails="no_fit")["msg"]
    assert blockers(site.drain("pve2", fails="blocked")) == {"big": "unfinished"}

    gate.release()
    assert site.provision(big)["plan"]["steps"][0]["reason"] == "resume"
    assert (cluster.guest("big").running, len(cluster.guests), intents(cluster)) == (True, 2, [])


def test_a_migration_that_outlives_its_run_holds_room_on_both_nodes_and_is_waited_for(cluster, site):
    vm = cluster.add_vm(100, "big", "pve1", memory=100 * 1024)
    gate = cluster.faults.hold_task("qmigrate")
    site.drain("pve1", wait_timeout=1, fails="timeout")

    assert "pve2: 26 GiB free" in site.select(entry("rival", memory="27GiB", only_hosts="pve2"), fails="no_fit")["msg"]

    assert site.call("host_maintenance", check=True, **RESTORE)["summary"].splitlines()[1:3] == [
        "  1  big: pve1 -> pve2 (live), 100 GiB",
        "  2  pve1: uncordon",
    ]

    cluster.faults.call("GET", "/qemu/100/", gate.release, skip=20)
    assert site.call("host_maintenance", **RESTORE)["summary"].splitlines()[1:] == [
        "  1  big: pve1 -> pve2 (live), 100 GiB",
        "  2  pve1: uncordon",
        "  3  big: pve2 -> pve1 (live), 100 GiB",
        "Data copied: 200 GiB of memory",
        "pve1 is in service.",
    ]
    assert (vm.node, vm.tags, intents(cluster)) == ("pve1", set(), [])


def test_a_stranger_under_a_dead_runs_id_is_not_adopted(cluster, site):
    cluster.faults.call("POST", "/clone", lambda: cut_off(cluster))
    site.provision(entry("ours"), fails="login_failed")
    bury(cluster)
    theirs = cluster.add_vm(100, "theirs", "pve1", running=False)

    assert site.provision(entry("ours"))["vms"][0]["id"] == "101"
    assert (theirs.tags, theirs.running, intents(cluster)) == (set(), False, [])


def test_a_failed_clone_leaves_nothing(cluster, site):
    cluster.faults.fail_task("qmclone", log="rbd error: no space")

    assert "rbd error: no space" in site.provision(entry("web"), fails="task_failed")["msg"]
    assert (list(cluster.guests), intents(cluster)) == ([9000], [])


def test_runs_at_once_neither_overbook_nor_make_a_vm_twice(cluster, site, clock):
    cluster.sample_seconds = 600

    def provision(name):
        return call("vm", **site.connection, vms=[entry("common", memory="100GiB"), entry(name, memory="100GiB")])

    results = clock.at_once(provision, "abcd")

    assert sorted(result.get("error", {}).get("code", "") for result in results) == ["", "", "no_fit", "no_fit"]
    assert (len(cluster.guests), cluster.guest("common").running) == (4, True)
    assert max(cluster.peak_memory.values()) == 100 * 1024


def test_two_drains_at_once_never_cost_the_quorum(site, clock):
    def drain(host):
        return call("host_maintenance", **site.connection, hosts=host, state="drained")

    results = clock.at_once(drain, ["pve2", "pve3"])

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


def test_a_slow_answer_does_not_make_a_lock_look_stale(cluster, site, clock):
    cluster.faults.reply("PUT", "/config")
    site.provision(entry("web"), fails="api_error")
    cluster.guests[100].config["lock"] = "clone"
    cluster.faults.call("GET", "/nodes/pve1/tasks$", lambda: clock.skip(6))
    cluster.faults.call("GET", "/nodes/pve1/tasks$", lambda: cluster.guests[100].config.pop("lock"), skip=1)

    site.provision(entry("web"))

    assert (cluster.guests[100].running, intents(cluster)) == (True, [])


def test_a_move_that_ended_unseen_is_closed_by_the_next_run(cluster, site):
    cluster.add_vm(100, "web", "pve1")
    cluster.faults.reply("DELETE", "/pools")
    site.drain("pve1", fails="api_error")

    assert "web: close an earlier run's work, which left it on pve2" in site.drain("pve1")["summary"]
    assert (intents(cluster), len(cluster.migrations)) == ([], 1)


def killed_at(cluster, path):
    """The write takes effect, and nothing more is heard of its run."""
    cluster.faults.reply("POST", path, 401, after_effect=True)
    cluster.faults.call("POST", path, lambda: cut_off(cluster))


@pytest.mark.parametrize("device", ["mapping=nic", "0000:01:00.0"], ids=["restart", "shutdown"])
def test_a_shutdown_that_outlives_its_run_does_not_leave_the_vm_off(cluster, site, device):
    cluster.add_mapping("pci", "nic", nodes=["pve1", "pve2"])
    vm = cluster.add_vm(100, "slow", "pve1", hostpci0=device)
    gate = cluster.faults.hold_task("qmshutdown")
    killed_at(cluster, "/shutdown")
    site.drain("pve1", allow="restart,shutdown", fails="login_failed")
    bury(cluster)

    cluster.faults.call("GET", "/pve1/tasks$", gate.release, skip=4)
    site.restore("pve1")
    gate.release()
    cluster.settle()

    assert (vm.node, vm.running, vm.tags, intents(cluster)) == ("pve1", True, set(), [])


def test_a_resize_that_is_killed_during_its_shutdown_does_not_leave_the_vm_off(cluster, site):
    web = add_web(cluster)
    resize = {"metrics": wanting(4, 8), "allow": "restart"}
    gate = cluster.faults.hold_task("qmshutdown")
    killed_at(cluster, "/shutdown")
    site.call("vm_autoscale", **resize, fails="login_failed")
    bury(cluster)

    cluster.faults.call("GET", "/pve1/tasks$", gate.release, skip=4)
    site.call("vm_autoscale", **resize)
    gate.release()
    cluster.settle()

    assert (web.running, size_of(web), intents(cluster)) == (True, (4, 8), [])


@pytest.fixture
def stranded(cluster, site):
    """A VM that a killed drain has left stopped on pve2, where it cannot start."""
    cluster.add_mapping("pci", "nic", nodes=["pve1", "pve2"])
    vm = cluster.add_vm(100, "vm", "pve1", hostpci0="mapping=nic")
    killed_at(cluster, "/migrate")
    site.drain("pve1", allow="restart", fails="login_failed")
    bury(cluster)
    cluster.settle()
    cluster.faults.fail_task("qmstart", log="hook script not found")
    return vm


def test_a_vm_that_a_dead_run_left_where_it_cannot_start_is_taken_back(cluster, site, stranded):
    assert "it does not start on pve2, and runs on pve1 again" in site.restore("pve1")["warnings"][0]
    assert (stranded.node, stranded.running, stranded.tags, intents(cluster)) == ("pve1", True, set(), [])


def test_it_is_not_taken_back_to_a_node_that_has_filled_up(cluster, site, stranded):
    cluster.add_vm(101, "newcomer", "pve1", memory=126 * 1024)

    assert "hook script not found" in site.restore("pve1", fails="task_failed")["msg"]
    assert (stranded.node, len(intents(cluster))) == ("pve2", 1)
