"""A consent covers only what it must, and a blocker offers only what would help."""

import re
from dataclasses import replace

import pytest

from support.fleets import (
    PASSTHROUGH,
    after,
    blocked,
    drain,
    host,
    landed,
    messages,
    new,
    place,
    restore,
    run,
    site,
    steps,
    vm,
    waves_of,
)
from support.random_fleets import random_case, tight_case

NO_REPLICA = {"reason": "replication", "message": "it has no replica there"}
NO_MAPPING = {"reason": "no_mapping", "message": "it lacks the device"}
CONFINED = {"reason": "ha_restricted", "message": "its HA group leaves that node out"}
RULES = [
    {"move": "never"},
    {"zone": "east"},
    {"pool": "gold"},
    {"host_tags": "fast"},
    {"only_hosts": "a"},
    {"not_hosts": "b"},
    {"anti_affinity": "g"},
    {"not_with": "y"},
    {"mobility": {"unreachable": {"b": CONFINED}}},
    {"ha": True, "mobility": {"ha_tiers": [["a"], ["b"]]}},
]


def beside_a_gpu_vm(**keys):
    hosts = [host("a", zone="east", pool="gold", tags=["fast"]), host("b", networks=["lan"])]
    vms = [vm("gpu", "a", mobility=PASSTHROUGH), vm("x", "a") | keys, vm("y", "b", anti_affinity="g")]
    return run(site(hosts, vms), drain("a", allow=["shutdown"]))


@pytest.mark.parametrize("keys", RULES, ids=str)
def test_the_tasks_shutdown_does_not_stop_a_vm_that_only_a_rule_holds(keys):
    decision = beside_a_gpu_vm(**keys)
    assert steps(decision) == ["a: cordon", "gpu: stop on a"]
    assert messages(decision)[0].endswith("`allow: [shutdown]` in the VM's own rules stops it until the host is back")
    assert steps(beside_a_gpu_vm(**keys, allow="shutdown"))[1:] == ["gpu: stop on a", "x: stop on a"]


@pytest.mark.parametrize(
    "keys",
    [
        {"mobility": PASSTHROUGH, "move": "never"},
        {"mobility": {"unreachable": {"b": NO_MAPPING}}, "zone": "east"},
        {"mobility": {"unreachable": {"b": NO_MAPPING}}, "move": "never"},
        {"mobility": "restart", "networks": ["dmz"]},
        {"mobility": "rebuild"},
        {"cpu": 17},
    ],
    ids=str,
)
def test_the_tasks_shutdown_stops_a_vm_that_no_other_host_could_run(keys):
    assert steps(beside_a_gpu_vm(**keys))[1:] == ["gpu: stop on a", "x: stop on a"]


def test_the_mate_of_a_vm_that_cannot_move_is_held_only_by_a_rule():
    fleet = site("ab", [vm("gpu", "a", mobility=PASSTHROUGH, affinity="g"), vm("x", "a", affinity="g")])
    assert blocked(run(fleet, drain("a", allow=["shutdown"]))) == {"x": "affinity"}


def replicated(gib=8, **keys):
    """Its replica's host lacks 1 GiB, and has no space for a second copy of its disk."""
    mobility = {"replicas": ["b"], "restart_only": {"c": NO_REPLICA}} | keys
    storages = [{"name": "zfs", "hosts": [name], "free": free} for name, free in zip("abc", (9, 9, 900), strict=True)]
    vms = [vm("db", "a", gib, disks={"zfs": 500}, mobility=mobility), vm("p", "b", 53), vm("small", "b", 4)]
    return site("abc", [*vms, vm("q", "c", 20)], storages=storages)


def test_making_room_comes_before_a_restart():
    decision = run(replicated(), drain("a", allow=["restart"]))
    assert steps(decision) == ["a: cordon", "small: b -> c (live)", "db: a -> b (live)"]
    assert steps(run(replicated(), drain("a", allow=["restart"], make_room=False)))[1:] == ["db: a -> c (restart)"]


def test_a_vm_that_can_be_spared_its_restart_is_even_if_another_cannot():
    fleet = replicated()
    fleet["vms"].append(vm("ct", "a", 1, only_hosts=["a", "c"], mobility={"restart_only": {"c": NO_REPLICA}}))
    assert {"db: a -> b (live)", "ct: a -> c (restart)"} < set(steps(run(fleet, drain("a", allow=["restart"]))))


def test_room_is_made_where_a_containers_data_already_is():
    decision = run(replicated(kind="restart", restart_only={}), drain("a", allow=["restart"]))
    assert steps(decision)[1:] == ["small: b -> c (live)", "db: a -> b (restart)"]


@pytest.mark.parametrize("strategy", ["spread", "pack", "fewest_vms"])
@pytest.mark.parametrize("hosts", [3, 20])
def test_a_larger_vm_does_not_crowd_one_off_its_replica(strategy, hosts):
    others = [host(f"h{number}", 40) for number in range(hosts - 2)]
    vms = [vm("big", "a", 36), vm("ct", "a", 32, mobility={"kind": "restart", "replicas": ["b"]})]
    goal = drain("a", allow=["restart"], make_room=False)
    assert landed(run(site([host("a", 128), "b", *others], vms), goal, strategy=strategy))["ct"] == "b"


def test_a_restart_is_not_offered_where_it_would_not_help():
    (message,) = messages(run(site("ab", [vm("ct", "a", 8, mobility="restart"), vm("p", "b", 60)]), drain("a")))
    assert message == (
        "ct: it cannot move while it runs. Nor would a consent help: "
        "0 of 1 hosts fit: 1 lacks memory (b: 4 GiB free, 8 GiB wanted)"
    )


def test_a_blocker_offers_all_the_consents_that_it_takes_together():
    vms = [vm(name, on, mobility="restart", anti_affinity="g", control_plane="k") for name, on in ("xa", "yb")]
    (message,) = messages(run(site("ab", vms), drain("a")))
    assert message.endswith("`allow: [restart, colocate, lose_quorum]` permits a restart")


def test_a_rebuild_is_offered_only_where_the_new_vm_would_fit():
    def message(free):
        fleet = site(["a", host("b", free)], [vm("x", "a", mobility="rebuild")])
        return messages(run(fleet, drain("a", specs=[new("x")])))[0]

    assert ("`allow: [replace]`" in message(4), "`allow: [replace]`" in message(3)) == (True, False)


def test_a_restore_offers_a_restart_only_if_there_is_room_at_home():
    def warning(gib):
        vms = [vm("x", "b", 8, mobility="restart", marks={"home": "a"}), vm("p", "a", gib)]
        return run(site("ab", vms), restore("a")).draft.warnings[0]

    assert ("`allow: [restart]`" in warning(56), "`allow: [restart]`" in warning(57)) == (True, False)


def test_the_blockers_of_waves_offer_consents_too():
    (blocker,) = waves_of(site("ab", [vm("ct", "a", mobility="restart")]), 1).blockers
    assert blocker.message.endswith("`allow: [restart]` permits a restart")


@pytest.mark.parametrize("seed", range(120))
def test_every_consent_that_a_blocker_offers_lifts_it(seed):
    case = (tight_case if seed % 4 == 0 else random_case)(seed)
    goal = drain(*case.hosts, allow=case.allow if seed % 3 == 0 else ())
    decision = run(case.fleet, goal, **case.policy)
    for blocker in (one for one in decision.plan.blockers if one.vm):
        for listed, own in re.findall(r"\. `allow: \[([\w, ]+)\]`( in the VM's own rules)?", blocker.message):
            consents, fleet = frozenset(listed.split(", ")), decision.recovery.fleet
            if own:
                one = fleet.vms[blocker.vm_id]
                fleet = fleet.with_vms([replace(one, implied=replace(one.implied, allow=one.implied.allow | consents))])
            again = run(fleet, goal if own else replace(goal, allow=goal.allow | consents), **case.policy)
            assert blocker.vm not in blocked(again), blocker.message


MANAGED = {"kind": "restart", "own_consent": {"reason": "managed", "message": "another tool may rebuild it"}}


@pytest.mark.parametrize("running", [True, False])
def test_a_vm_that_another_tool_manages_moves_only_on_its_own_consent(running):
    fleet = site("ab", [vm("x", "a", mobility=MANAGED, running=running)])
    assert blocked(run(fleet, drain("a", allow=["restart"]))) == {"x": "managed"}
    moved = run(fleet, drain("a"), vm_overrides=[{"name": "x", "allow": "restart"}])
    assert (landed(moved), landed(run(after(moved), restore("a")))) == ({"x": "b"}, {"x": "a"})


CROWDED = {
    "`policy.count_stopped: false`": ({}, {"running": False}, {}, {"count_stopped": False}),
    "`policy.memory_basis: used`": ({"memory_used": "9G"}, {}, {}, {"memory_basis": "used"}),
    "a lower `policy.reserved_memory`": ({"own_memory": "8G"}, {"memory": "50G"}, {}, {"reserved_memory": 0}),
    "a lower `policy.reserved_cpu`": ({}, {"memory": "1G"}, {"reserved_cpu": 15}, {"reserved_cpu": 0}),
    "`policy.reserve_for: size`": (
        {},
        {"memory": "4G", "bounds": {"min": {"cpu": 1, "memory": "4G"}, "max": {"cpu": 1, "memory": "60G"}}},
        {"reserve_for": "max"},
        {"reserve_for": "size"},
    ),
}


@pytest.mark.parametrize("setting", CROWDED)
@pytest.mark.parametrize("goal", [drain("a"), place(new("n", 8, not_hosts="a"))], ids=["drain", "place"])
def test_a_blocker_names_the_one_setting_that_would_lift_it(setting, goal):
    its_host, neighbour, policy, looser = CROWDED[setting]
    fleet = site(["a", host("b", **its_host)], [vm("x", "a", 8), vm("p", "b", 60) | neighbour])
    (message,) = messages(run(fleet, goal, **policy))
    assert re.findall(r"it would fit with ([^`]*`[^`]+`)", message) == [setting]
    assert blocked(run(fleet, goal, **policy | looser)) == {}


@pytest.mark.parametrize("goal", [drain("a"), place(new("n", 8, not_hosts="a"))], ids=["drain", "place"])
def test_no_setting_is_named_that_would_not_be_enough(goal):
    hosts = ["a", host("b", memory_used="63G", own_memory="1G")]
    fleet = site(hosts, [vm("x", "a", 8), vm("p", "b", 60), vm("off", "b", 2, running=False)])
    assert "policy." not in messages(run(fleet, goal))[0]


def test_room_is_made_for_a_running_vm_before_a_stopped_one():
    vms = [vm("x", "a", 35, allow="shutdown"), vm("off", "a", 40, running=False), vm("p", "b", 30), vm("q", "c", 30)]
    decision = run(site([host("a", 128), "b", "c"], vms), goal := drain("a", allow=["shutdown"]))
    assert "x" in landed(decision)
    assert steps(run(after(decision), goal)) == []


def test_room_is_made_for_as_many_as_possible_of_the_vms_that_may_be_stopped():
    vms = [vm("x", "a", 40, allow="shutdown"), vm("z", "a", 41, allow="shutdown"), vm("p", "b", 30), vm("q", "c", 30)]
    assert [one for one in steps(run(site([host("a", 128), "b", "c"], vms), drain("a"))) if "stop" in one] == [
        "z: stop on a"
    ]


def test_no_vm_is_restarted_so_that_a_stopped_one_can_leave():
    vms = [vm("off", "a", 12, running=False), vm("x", "a", 6, mobility={"restart_only": {"c": NO_REPLICA}})]
    fleet = site(["a", host("b", 16), host("c", 16)], [*vms, vm("gpu", "c", 8, mobility=PASSTHROUGH)])
    assert steps(run(fleet, drain("a", allow=["restart", "shutdown"])))[1:] == ["x: a -> b (live)"]


def test_a_vm_that_shares_a_host_arrives_after_the_one_that_gave_way():
    vms = [vm("x", "a", 4, anti_affinity="g"), vm("y", "a", 8, not_hosts="b"), vm("z", "c", 7, anti_affinity="g")]
    decision = run(site(["a", host("b", 12), host("c", 11)], vms), drain("a", allow=["colocate"]))
    assert landed(decision) == {"z": "b", "x": "b", "y": "c"}


def test_a_setting_that_would_only_block_another_vm_is_not_named():
    fleet = site(["a", host("b", own_memory="8G")], [vm("x", "a", 30), vm("y", "a", 25), vm("p", "b", 30)])
    assert "policy." not in messages(run(fleet, drain("a")))[0]


def test_a_setting_that_avoids_the_downtime_is_named_beside_the_restart():
    vms = [vm("x", "a", 30, mobility={"restart_only": {"c": NO_REPLICA}}), vm("off", "b", 40, running=False)]
    (message,) = messages(run(site("abc", [*vms, vm("p", "c", 30)]), drain("a")))
    assert message.endswith(
        "permits a restart. Stopped VMs hold room, and it would fit with `policy.count_stopped: false`"
    )


@pytest.mark.parametrize(
    "keys",
    [
        {"mobility": {"restart_only": {"c": NO_REPLICA}}},
        {"mobility": {"unreachable": {"c": CONFINED}}},
        {"not_hosts": "c"},
    ],
    ids=str,
)
def test_a_vm_in_the_way_that_only_a_rule_or_a_restart_holds_is_named(keys):
    (blocker,) = run(
        site(["a", "b", host("c", 32)], [vm("x", "a", 60), vm("r", "b", 8, **keys)]), drain("a")
    ).plan.blockers
    assert (blocker.impossible, "Not moved to make room: r (c: " in blocker.message) == (None, True)


def test_leaving_stopped_vms_behind_is_offered_where_it_makes_the_room():
    leaving = [vm("x", "a", 6), vm("off", "a", 2, running=False), vm("y", "a", 5)]
    fleet = site(["a", host("b", 16), host("c", 14)], [*leaving, vm("p", "b", 5), vm("q", "b", 7), vm("r", "c", 7)])
    assert "`allow: [shutdown]` leaves stopped VMs behind" in messages(run(fleet, drain("a")))[-1]
    assert {"x", "y"} <= landed(run(fleet, drain("a", allow=["shutdown"]))).keys()
