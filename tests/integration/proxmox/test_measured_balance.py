"""Balancing on the histories of nodes and guests. Each node has 16 cores, and four guests of 4."""

import pytest

from lab.proxmox.model import NodeUse, Use
from lab.proxmox.sites import empty_site
from support.modules import entry, moves

AUTO = {"policy": {"vm_overrides": [{"name": "vm*", "move": "auto"}]}}
both_versions = pytest.mark.parametrize("version", [8, 9])


@pytest.fixture
def version():
    return 9


@pytest.fixture
def cluster(version):
    cluster = empty_site(version, task_seconds=0.005)
    for index, node in enumerate(cluster.nodes, 1):
        cluster.set_cpus(node, 16)
        for vmid in range(100 * index, 100 * index + 4):
            cluster.add_vm(vmid, f"vm{vmid}", node, cores=4, memory=4096)
    use(cluster, *cluster.nodes, cores=0.2)
    return cluster


def use(cluster, *nodes, cores, minutes=range(10**6), otherwise=Use(0.2, 2048)):  # noqa: B008
    for guest in cluster.guests.values():
        if guest.node in nodes and not guest.is_template:
            guest.history = lambda ago: Use(cores, 2048) if ago in minutes else otherwise


def sources(result):
    return {step["from"] for step in result["plan"]["steps"]}


def histories_read(cluster):
    return sorted(one.path.split("/")[-2] for one in cluster.requests if one.path.endswith("/rrddata"))


@both_versions
def test_a_hot_node_is_relieved_once(cluster, site):
    use(cluster, "pve1", cores=3.96)

    result = site.call("rebalance", **AUTO)

    assert (sources(result), result["basis"]) == ({"pve1"}, {"memory": "measured", "cpu": "measured"})
    assert (result["before"]["cpu"]["highest"], result["after"]["cpu"]["highest"] < 55) == (99, True)
    assert not site.call("rebalance", **AUTO)["changed"]  # though the node's own history is as hot as it was


def test_only_the_histories_that_bear_on_the_plan_are_read(cluster, site):
    site.call("rebalance", check=True, **AUTO)
    assert histories_read(cluster) == ["pve1", "pve2", "pve3"]

    cluster.requests.clear()
    use(cluster, "pve1", cores=3.96)
    site.call("rebalance", check=True, max_moves=1, **AUTO)
    assert histories_read(cluster) == ["100", "101", "102", "103", "pve1", "pve2", "pve3"]

    cluster.requests.clear()
    site.call("rebalance", check=True, basis="allocated", **AUTO)
    assert histories_read(cluster) == []


def test_a_nodes_own_load_counts(cluster, site):
    use(cluster, "pve1", cores=3.96)
    cluster.nodes["pve2"].history = lambda _: NodeUse(load=12)

    assert {target for target, _ in moves(site.call("rebalance", check=True, **AUTO)).values()} == {"pve3"}


@pytest.mark.parametrize(("window", "relieved"), [("1h", set()), ("6h", {"pve1"})])
def test_the_window_says_how_far_back_it_looks(cluster, site, window, relieved):
    use(cluster, "pve1", cores=3.96, minutes=range(70, 400))

    assert sources(site.call("rebalance", check=True, window=window, **AUTO)) == relieved


@pytest.mark.parametrize("stall", ["cpu_pressure", "memory_pressure", "io_pressure"])
def test_a_node_that_stalls_gives_up_one_guest_and_takes_none(cluster, site, stall):
    cluster.nodes["pve1"].history = lambda _: NodeUse(**{stall: 35})

    result = site.call("rebalance", **AUTO)

    assert (sources(result), len(moves(result))) == ({"pve1"}, 1)
    assert not site.call("rebalance", **AUTO)["changed"]


def test_a_history_that_has_ended_moves_nothing(cluster, site):
    use(cluster, "pve1", cores=3.96, minutes=range(20, 10**6), otherwise=None)
    cluster.nodes["pve1"].history = lambda ago: NodeUse() if ago >= 20 else None

    result = site.call("rebalance", **AUTO)

    assert (result["changed"], "missing, stale or beyond their size" in result["warnings"][0]) == (False, True)


@pytest.mark.parametrize(("path", "known"), [("/nodes/pve1/rrddata", True), ("/qemu/.*/rrd", False), ("/rrd", False)])
def test_only_guests_whose_histories_can_be_read_move(cluster, site, path, known):
    use(cluster, "pve1", cores=3.96)
    cluster.faults.reply("GET", path, 500, "RRD error: mmaping file", times=None)

    result = site.call("rebalance", **AUTO)

    assert (result["changed"], any("cannot be read" in one for one in result["warnings"])) == (known, True)


def test_metrics_take_the_place_of_a_guests_history(cluster, site):
    use(cluster, "pve1", cores=3.96)
    idle = {f"vm{vmid}": {"load": 0.2} for vmid in range(100, 104)}

    assert not site.call("rebalance", metrics=idle, **AUTO)["changed"]


def test_an_approved_plan_is_carried_out_though_the_figures_have_changed(cluster, site):
    use(cluster, "pve1", cores=3.96)
    approved = site.call("rebalance", check=True, **AUTO)
    use(cluster, "pve1", cores=3)

    assert moves(site.call("rebalance", plan=approved["plan"], **AUTO)) == moves(approved)


def test_a_drain_and_a_new_vm_keep_off_a_hot_node(cluster, site):
    use(cluster, "pve1", cores=3.96)
    cluster.add_vm(400, "idle", "pve3", cores=1, memory=32 * 1024)  # so that by its sizes, pve1 comes first

    assert site.select(entry("new"))["placements"]["new"] == "pve2"
    assert {target for target, _ in moves(site.drain("pve2", check=True)).values()} == {"pve3"}


def test_guests_that_proxmox_balances_itself_stay(cluster, site):
    use(cluster, "pve1", cores=3.96)
    cluster.options["crs"] = "ha=dynamic,ha-auto-rebalance=1"
    for vmid in (100, 101, 102):
        cluster.add_ha(vmid)

    assert list(moves(site.call("rebalance", check=True, **AUTO))) == ["vm103"]


def test_a_guest_with_auto_rebalance_off_stays(cluster, site):
    use(cluster, "pve1", cores=3.96)
    for vmid in (100, 101, 103):
        cluster.add_ha(vmid)
        cluster.ha.services[vmid].auto_rebalance = False

    assert list(moves(site.call("rebalance", check=True, **AUTO))) == ["vm102"]


def test_guests_that_peak_together_are_parted(cluster, site):
    for guest in (guest for guest in cluster.guests.values() if guest.history):
        turn = int(guest.node[-1]) - 1
        guest.history = lambda ago, turn=turn: Use(4 * (ago // 10 % 3 == turn), 2048)

    result = site.call("rebalance", **AUTO)

    assert (result["before"]["cpu"]["lowest"], result["after"]["cpu"]["highest"] <= 75) == (100, True)


def test_metrics_count_for_guests_without_a_history_on_a_node_that_has_one(cluster, site):
    for vmid in range(100, 104):
        cluster.guests[vmid].history = None
    busy = {f"vm{vmid}": {"load": 3.96} for vmid in range(100, 104)}

    assert sources(site.call("rebalance", metrics=busy, **AUTO)) == {"pve1"}
