"""What a move copies, and that planners prefer the cheaper of two like moves."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from support.fleets import DRAINED, after, at_risk, drain, host, landed, restore, run, site, through_json, vm
from support.resizing import needing, resize, scaling

GIB = 1024


def stored(hosts, vms):
    names = [one if isinstance(one, str) else one["name"] for one in hosts]
    storages = [{"name": name, "hosts": names, "free": 9000, "shared": name == "ceph"} for name in ("ceph", "zfs")]
    return site(hosts, vms, storages=storages)


def local(name, on, gib=4, disk=400, replicas=(), **keys):
    return vm(name, on, gib, disks={"zfs": disk}, mobility={"replicas": list(replicas)}) | keys


def shared(name, on, gib=4, **keys):
    return vm(name, on, gib, disks={"ceph": 400}, **keys)


def copies(decision):
    return {step["vm"]: step["copies"] for step in decision.plan.as_dict()["steps"] if "copies" in step}


@pytest.mark.parametrize(
    ("guest", "memory", "disk"),
    [
        (shared("x", "a"), 4, 0),
        (local("x", "a"), 4, 400),
        (local("x", "a", replicas="b"), 4, 0),
        (local("x", "a", running=False), 0, 400),
        (local("x", "a", mobility="restart"), 0, 400),
        (vm("x", "a", disks={"zfs": 10, "ceph": 400}), 4, 10),
    ],
)
def test_a_step_says_what_it_copies(guest, memory, disk):
    decision = run(stored("ab", [guest]), drain("a", allow=["restart"]))
    assert copies(decision) == {"x": {"memory": memory * GIB, "disk": disk * GIB}}


def test_a_plan_has_the_total_and_a_saved_one_gets_its_figures_from_the_site():
    fleet = stored("ab", [local("x", "a"), shared("y", "a", 8)])
    plan = through_json(run(fleet, drain("a")).plan.as_dict())
    assert plan["copies"] == {"memory": 12 * GIB, "disk": 400 * GIB}
    older = {key: value for key, value in plan.items() if key != "copies"}
    older["steps"] = [{key: value for key, value in step.items() if key != "copies"} for step in plan["steps"]]
    edited = plan | {"steps": [step | {"copies": {"disk": 1}} if "to" in step else step for step in plan["steps"]]}
    for saved in (plan, older, edited):
        assert run(fleet, drain("a"), Saved(read_plan(saved))).plan.as_dict() == plan


def test_a_vm_that_moved_onto_its_replica_has_one_on_the_host_that_it_left():
    drained = after(run(stored("ab", [local("x", "a", replicas="b")]), drain("a")))
    back = run(drained, restore("a"))
    assert copies(back) == {"x": {"memory": 4 * GIB, "disk": 0}}
    assert at_risk(after(back)) == {}


@pytest.mark.parametrize("names", ["xy", "yx"])
@pytest.mark.parametrize("cheap", [shared, lambda *a: local(*a, disk=20), lambda *a: local(*a, 900, "d")])
def test_the_cheaper_vm_gives_way_in_a_drain(names, cheap):
    vms = [vm("big", "a", 32), cheap(names[0], "b", 16), local(names[1], "b", 16), vm("pin", "b", 16, move="never")]
    moved = landed(run(stored(["a", "b", host("c", 16), host("d", 20)], vms), drain("a")))
    assert moved.keys() == {"big", names[0]}
    assert moved[names[0]] == "d" or not vms[1].get("mobility", {}).get("replicas")


def test_a_vm_gives_way_to_another_host_if_that_of_its_replica_is_full():
    vms = [vm("big", "a", 32), local("x", "b", 16, replicas="d"), vm("pin", "b", 32, move="never")]
    assert landed(run(stored(["a", "b", host("c", 16), host("d", 8)], vms), drain("a"))) == {"big": "b", "x": "c"}


@pytest.mark.parametrize("cheap", [3, 17, 38])
def test_the_one_cheap_vm_of_a_larger_site_gives_way(cheap):
    hosts = [f"h{n:02}" for n in range(40)]
    vms = [local(f"{name}-{n}", name, 8) for name in hosts for n in range(7)]
    vms[cheap * 7 + 3] = shared("cheap", hosts[cheap], 8)
    assert landed(run(stored(["a", *hosts], [vm("big", "a", 16), *vms]), drain("a"))).keys() == {"big", "cheap"}


@pytest.mark.parametrize("names", ["xy", "yx"])
def test_of_two_vms_with_one_place_on_their_replica_the_larger_disk_gets_it(names):
    vms = [local(names[0], "a", 8, 900, "b"), local(names[1], "a", 8, 20, "b")]
    assert landed(run(stored(["a", host("b", 8), "c"], vms), drain("a"))) == {names[0]: "b", names[1]: "c"}


@pytest.mark.parametrize("names", ["xy", "yx"])
@pytest.mark.parametrize(
    ("cheap", "dear"),
    [
        (lambda name: shared(name, "a", 16), lambda name: local(name, "a", 8)),
        (lambda name: local(name, "a", 8, 900, "b"), lambda name: local(name, "a", 8, 20)),
        (lambda name: local(name, "a", 8, 20), lambda name: local(name, "a", 8, 900, "c")),  # c is too small
    ],
)
def test_the_cheaper_neighbour_makes_way_for_growth(names, cheap, dear):
    vms = [one | {"move": "auto"} for one in (cheap(names[0]), dear(names[1]))]
    fleet = stored([host("a", 32 + sum(int(one["memory"][:-1]) for one in vms)), "b", host("c", 4)], vms)
    fleet["vms"].append(scaling("db", "a", 32))
    assert landed(run(fleet, resize(db=needing(40)))) == {names[0]: "b"}


@pytest.mark.parametrize(("storage", "mover"), [("ceph", "db"), ("zfs", "other")])
def test_a_growing_vm_moves_itself_only_if_that_copies_less(storage, mover):
    vms = [scaling("db", "a", 8, move="auto", disks={storage: 400}), shared("other", "a", 56, move="auto")]
    assert landed(run(stored("ab", vms), resize(db=needing(12)))) == {mover: "b"}


@pytest.mark.parametrize("names", ["xy", "yx"])
def test_the_cheaper_vm_returns_to_a_home_with_room_for_one(names):
    vms = [one | {"marks": {"home": "a"}} for one in (shared(names[0], "b", 8), local(names[1], "b", 8))]
    assert landed(run(stored([host("a", 12, cordons=DRAINED), "b"], vms), restore("a"))) == {names[0]: "a"}
