from collections import Counter

import pytest
from integration.proxmox.jobs import WRITES, intents, kill_after
from integration.proxmox.test_ha import prefer
from integration.proxmox.test_making_room import inspected

from lab.proxmox.sites import empty_site
from support.modules import moves
from support.soak import sample

GIB = 1024


@pytest.fixture
def version():
    return 9


def policy(*overrides):
    return {"vm_overrides": [{"name": "*", "move": "auto"}, *overrides]}


def crowd(cluster, number=6):
    for vmid in range(100, 100 + number):
        cluster.add_vm(vmid, f"vm{vmid}", "pve1", memory=16 * GIB)


def guests_by_node(cluster):
    return sorted(Counter(one.node for one in cluster.guests.values() if one.name.startswith("vm")).values())


def states(result):
    return [step["state"] for step in result["steps"]]


@pytest.mark.parametrize("version", [8, 9])
def test_two_vms_of_a_group_that_share_a_host_among_many_that_are_fine_take_one_move(cluster, site):
    groups = [{"name": f"g{group}-*", "anti_affinity": [f"g{group}"]} for group in range(6)]
    for group in range(6):
        for member, node in enumerate(("pve1", "pve1" if group == 3 else "pve2")):
            cluster.add_vm(100 + 2 * group + member, f"g{group}-{member}", node)

    result = site.call("rebalance", goal="rules", policy=policy(*groups))

    assert (len(cluster.migrations), result["violations"], inspected(cluster)) == (1, [], {106})
    assert cluster.guest("g3-0").node != cluster.guest("g3-1").node
    assert not site.call("rebalance", goal="rules", policy=policy(*groups))["changed"]


@pytest.mark.parametrize("memory_basis", ["allocated", "used"])
def test_a_balance_is_previewed_done_and_not_done_again(cluster, site, memory_basis):
    options = {"policy": policy() | {"memory_basis": memory_basis}}
    crowd(cluster)
    cluster.samples.refresh()
    cluster.sample_seconds = 600  # the cluster's listing goes on showing the memory that was used before the moves

    preview = site.call("rebalance", check=True, **options)
    assert (preview["changed"], cluster.writes, len(inspected(cluster))) == (True, [], 4)

    result = site.call("rebalance", **options)
    assert (result["plan"], guests_by_node(cluster)) == (preview["plan"], [2, 2, 2])
    assert result["after"]["memory"]["deviation"] == 0

    writes = len(cluster.writes)
    assert (site.call("rebalance", **options)["changed"], len(cluster.writes)) == (False, writes)


def test_others_move_in_the_place_of_guests_that_turn_out_to_be_held(cluster, site):
    cluster.add_vm(100, "a-device", "pve1", memory=16 * GIB, hostpci0="0000:01:00.0")
    cluster.add_container(101, "b-container", "pve1", cores=2, memory=16 * GIB)
    cluster.add_vm(102, "c-preferring", "pve1", memory=16 * GIB)
    cluster.add_vm(103, "d-free", "pve1", memory=16 * GIB)
    prefer(cluster, 102, "pve1:2,pve2:1")

    assert moves(site.call("rebalance", policy=policy())) == {"d-free": ("pve2", "live")}
    assert moves(site.call("rebalance", policy=policy(), allow="restart")) == {"b-container": ("pve3", "restart")}


def test_a_drained_nodes_guests_wait_for_its_return(cluster, site):
    crowd(cluster, 2)
    site.drain("pve1")

    assert "waits for pve1 to be restored" in site.call("rebalance", goal="pack", policy=policy())["summary"]
    assert len(cluster.migrations) == 2


def test_a_saved_plan_runs_in_parts_and_is_refused_once_it_no_longer_holds(cluster, site):
    options = {"policy": policy(), "max_moves": 3}
    crowd(cluster)
    options["plan"] = site.call("rebalance", check=True, **options)["plan"]

    part = site.call("rebalance", only_steps=[1], **options)
    assert (states(part), [stage["steps"] for stage in part["stages"]]) == (["done", "pending", "pending"], [[2], [3]])

    cluster.add_vm(150, "filler", options["plan"]["steps"][1]["to"], memory=120 * GIB)
    assert "overfill" in site.call("rebalance", fails="stale_plan", **options)["msg"]

    cluster.remove_guest(150)
    assert states(site.call("rebalance", **options)) == ["skipped", "done", "done"]
    assert not site.call("rebalance", **options)["changed"]


def test_a_saved_drill_is_not_begun_again_where_the_vm_could_not_go_back(cluster, site):
    cluster.add_vm(100, "web", "pve1")
    options = {"goal": "rules", "must_move": "web", "policy": policy({"name": "web", "only_hosts": ["pve2"]})}
    plan = site.call("rebalance", **options)["plan"]

    assert not site.call("rebalance", plan=plan, **options)["changed"]
    assert "web: 0 of 2 hosts fit" in site.call("rebalance", fails="blocked", **options)["msg"]


@pytest.mark.sweep
def test_a_rebalance_that_dies_after_any_write_is_finished_by_a_rerun(serve):
    options = {"allow": "restart", "concurrency": 1, "policy": policy({"name": "pair-*", "affinity": ["pair"]})}

    def staged():
        cluster = empty_site()
        cluster.add_vm(100, "pair-vm", "pve1", memory=8 * GIB)
        cluster.add_container(101, "pair-container", "pve1", cores=2, memory=8 * GIB)
        cluster.add_vm(102, "device", "pve1", memory=64 * GIB, hostpci0="0000:01:00.0")
        return cluster, serve(cluster)

    cluster, site = staged()
    site.call("rebalance", **options)
    writes = sum(request.method in WRITES for request in cluster.requests)
    assert writes > 5

    for number in sample(range(writes), 3):
        cluster, site = staged()
        kill_after(number, cluster, site, {"module": "rebalance", **options})
        site.call("rebalance", **options)

        one, other = cluster.guests[100], cluster.guests[101]
        assert (one.node == other.node != "pve1", other.running, intents(cluster)) == (True, True, []), number
        assert not site.call("rebalance", **options)["changed"]
