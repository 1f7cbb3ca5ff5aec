"""Drains of a cluster that is too full for the plain answer, and waves."""

import re

import pytest

from lab.proxmox.sites import empty_site
from support.modules import blockers, moves

GIB = 1024
MADE_ROOM = {"small": ("pve3", "live"), "big": ("pve2", "live")}


@pytest.fixture
def version():
    return 9


@pytest.fixture
def tight(cluster):
    """`big` fits only on pve2, once 32 GiB have left it for pve3."""
    cluster.add_vm(100, "big", "pve1", memory=64 * GIB)
    cluster.add_vm(101, "large", "pve2", memory=60 * GIB)
    cluster.add_vm(102, "larger", "pve3", memory=90 * GIB)
    return cluster


def inspected(cluster):
    found = (re.search(r"/(?:qemu|lxc)/(\d+)/", request.path) for request in cluster.requests)
    return {int(match[1]) for match in found if match}


def nodes(cluster, *names):
    return [cluster.guest(name).node for name in names]


def test_a_tight_drain_inspects_only_the_host_that_gives_way(tight, site):
    tight.add_vm(103, "small", "pve2", memory=32 * GIB)

    assert moves(site.drain("pve1")) == MADE_ROOM
    assert inspected(tight) == {100, 101, 103}
    assert not site.drain("pve1")["changed"]
    site.restore("pve1")
    assert nodes(tight, "big", "small") == ["pve1", "pve3"]


def test_an_easy_drain_inspects_no_other_guest(tight, site):
    assert moves(site.drain("pve1")) == {"big": ("pve2", "live")}
    assert inspected(tight) == {100}


def test_a_running_container_does_not_give_way(tight, site):
    tight.add_container(103, "small", "pve2", cores=1, memory=32 * GIB)

    pinned = {"vm_overrides": [{"name": "large*", "move": "never"}]}
    result = site.drain("pve1", allow="restart", policy=pinned, fails="blocked")
    assert (blockers(result), result["plan"]["blockers"][0].get("impossible")) == ({"big": "no_room"}, None)
    assert "small (it would need a restart)" in result["msg"]
    assert tight.writes == []


def test_a_vm_gives_way_where_a_container_cannot(tight, site):
    tight.add_container(103, "box", "pve2", cores=1, memory=4 * GIB)
    tight.add_vm(104, "small", "pve2", memory=4 * GIB)

    assert moves(site.drain("pve1", policy={"reserved_memory": 0})) == MADE_ROOM


@pytest.mark.parametrize("saved", [False, True], ids=["planned anew", "saved"])
def test_a_move_that_outlives_its_run_is_finished_by_the_rerun(tight, site, saved):
    tight.add_vm(103, "small", "pve2", memory=32 * GIB)
    options = {"plan": site.drain("pve1", check=True)["plan"]} if saved else {}
    gate = tight.faults.hold_task("qmigrate", 103)
    site.drain("pve1", wait_timeout=1, fails="timeout", **options)
    gate.release()
    tight.settle()

    assert site.drain("pve1", **options)["complete"]
    assert nodes(tight, "big", "small") == ["pve2", "pve3"]
    assert [name for name in tight.pools if "intent" in name] == []


def test_a_saved_plan_makes_room_one_step_at_a_time(tight, site):
    tight.add_vm(103, "small", "pve2", memory=32 * GIB)
    plan = site.drain("pve1", check=True)["plan"]

    done = [site.drain("pve1", plan=plan, only_steps=[step["id"]])["complete"] for step in plan["steps"]]
    assert (done, nodes(tight, "big", "small")) == ([False, False, True], ["pve2", "pve3"])


def test_a_vm_that_a_hook_powered_off_is_started_by_the_restore(cluster, site):
    cluster.add_vm(110, "gpu", "pve1", hostpci0="0000:01:00.0")
    plan = site.drain("pve1", allow="shutdown", check=True)["plan"]
    site.drain("pve1", allow="shutdown", plan=plan, only_steps=[1])
    cluster.guest("gpu").running = False

    assert site.drain("pve1", allow="shutdown", plan=plan, only_steps=[2])["hosts"][0]["state"] == "drained"
    site.restore("pve1")
    assert (cluster.guest("gpu").node, cluster.guest("gpu").running) == ("pve1", True)


@pytest.mark.parametrize(("count", "sizes"), [(3, [1, 1, 1]), (4, [1, 1, 1, 1]), (5, [1, 2, 2])])
def test_waves_keep_the_quorum(serve, count, sizes):
    cluster = empty_site(nodes=count)
    cluster.add_vm(100, "app", "pve1")
    site = serve(cluster)

    waves = site.call("maintenance_waves", max_hosts=3)["waves"]
    assert (sorted(map(len, waves)), cluster.writes) == (sizes, [])
    assert [blockers(site.drain(*wave, check=True)) for wave in waves] == [{}] * len(sizes)
