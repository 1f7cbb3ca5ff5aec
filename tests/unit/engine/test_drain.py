"""Cordons and drains: consents, blockers, HA and quorums."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.drain.goal import CordonHosts
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Cordon
from support.fleets import (
    DRAINED,
    LOCKED,
    PASSTHROUGH,
    after,
    blocked,
    drain,
    host,
    landed,
    messages,
    new,
    place,
    run,
    site,
    steps,
    vm,
    waits,
)

OTHER_CPU = {"reason": "cpu_model", "message": "another processor"}
EVERYTHING = ["restart", "colocate", "shutdown", "lose_quorum"]


def test_a_drain_cordons_then_moves_side_by_side_then_stops():
    vms = [vm("gpu", "a", mobility=PASSTHROUGH), vm("off", "a", running=False), vm("web", "a", uid="u1")]
    decision = run(site("abc", vms), goal := drain("a", allow=["shutdown"]))
    assert steps(decision) == ["a: cordon", "off: a -> c (offline)", "web: a -> b (live)", "gpu: stop on a"]
    assert waits(decision) == [(), (1,), (1,), (1, 2, 3)]
    assert decision.plan.as_dict()["steps"][2] == {
        "copies": {"memory": 4096, "disk": 0},
        "id": 3,
        "action": "move",
        "vm": "web",
        "vm_id": "web",
        "vm_uid": "u1",
        "from": "a",
        "to": "b",
        "mode": "live",
        "reason": "drain",
        "after": [1],
    }
    again = run(after(decision), goal)
    assert (steps(again), blocked(again)) == ([], {})


def test_a_blocked_drain_lists_its_feasible_steps_and_every_blocker():
    vms = [vm("big", "a", 40), vm("gpu", "a", mobility=PASSTHROUGH), vm("pin", "a", move="never"), vm("web", "a", 1)]
    decision = run(site("abc", [*vms, vm("p", "b", 40), vm("q", "c", 40)]), drain("a"))
    assert steps(decision) == ["a: cordon", "web: a -> b (live)"]
    assert messages(decision) == [
        "big: 0 of 2 hosts fit: 2 lack memory (closest is c: 24 GiB free, 40 GiB wanted). "
        "Proved impossible: every arrangement was tried",
        "gpu: it has a PCI device. `allow: [shutdown]` stops it until the host is back",
        "pin: it has `move: never`. `allow: [shutdown]` in the VM's own rules stops it until the host is back",
    ]


def test_a_drain_inspects_only_the_vms_that_it_may_move():
    fleet = run(site("ab", [vm("x", "a"), vm("pin", "a", move="never"), vm("y", "b")]), drain("a")).draft.fleet
    assert [one.name for one in drain("a").to_inspect(fleet)] == ["x"]


def test_rules_given_at_provisioning_hold_in_a_later_drain():
    provisioned = after(run(site(["a", "b", host("c", 8)]), place(new("db", count=2, anti_affinity="db"))))
    assert landed(run(provisioned, drain("a"))) == {"db-1": "c"}


@pytest.mark.parametrize(
    ("keys", "allow", "outcome"),
    [
        ({}, EVERYTHING, "x: a -> b (live)"),
        ({"mobility": "restart"}, [], "needs_restart"),
        ({"mobility": "restart"}, ["shutdown"], "needs_restart"),
        ({"mobility": "restart"}, EVERYTHING, "x: a -> b (restart)"),
        ({"mobility": "restart", "allow": "restart"}, [], "x: a -> b (restart)"),
        ({"mobility": "restart", "allow": "shutdown"}, [], "x: stop on a"),
        ({"mobility": "restart", "running": False}, [], "x: a -> b (offline)"),
        ({"mobility": {"restart_only": {"b": OTHER_CPU}}}, ["shutdown"], "needs_restart"),
        ({"mobility": {"restart_only": {"b": OTHER_CPU}}, "memory": "62G"}, ["shutdown"], "needs_restart"),
        ({"mobility": {"unreachable": {"b": OTHER_CPU}}}, ["restart"], "cpu_model"),
        ({"mobility": {"unreachable": {"b": OTHER_CPU}}}, ["shutdown"], "x: stop on a"),
        ({"mobility": PASSTHROUGH, "running": False}, [], "passthrough"),
        ({"mobility": LOCKED}, EVERYTHING, "locked"),
        ({"mobility": "unknown"}, EVERYTHING, "unknown_mobility"),
        ({"move": "never"}, ["shutdown"], "pinned"),
        ({"memory": "62G"}, EVERYTHING, "no_room"),
        ({"memory": "62G", "allow": "shutdown"}, [], "x: stop on a"),
        ({"anti_affinity": "g"}, [], "anti_affinity"),
        ({"anti_affinity": "g"}, EVERYTHING, "x: a -> b (live)"),
        ({"not_with": "y"}, ["colocate"], "not_with"),
        ({"not_with": "gone"}, EVERYTHING, "not_with"),
        ({"unfinished": {"action": "create", "host": "a"}}, EVERYTHING, "unfinished"),
    ],
)
def test_consents(keys, allow, outcome):
    decision = run(site("ab", [vm("x", "a") | keys, vm("y", "b", anti_affinity="g")]), drain("a", allow=allow))
    assert [*steps(decision)[1:], *blocked(decision).values()] == [outcome]


def test_with_shutdown_a_stopped_vm_that_cannot_move_is_left_with_a_warning():
    decision = run(site("ab", [vm("x", "a", running=False, mobility=PASSTHROUGH)]), drain("a", allow=["shutdown"]))
    assert (steps(decision), blocked(decision)) == (["a: cordon"], {})
    assert decision.draft.warnings == ("x is stopped and stays on a: it has a PCI device",)


def test_an_offline_host_is_a_reason_to_wait_unless_it_could_not_run_the_vm():
    def outcome(unreachable):
        vms = [vm("x", "a", mobility={"unreachable": dict.fromkeys(unreachable, OTHER_CPU)})]
        return steps(run(site(["a", "b", host("c", online=False)], vms), drain("a", allow=["shutdown"])))[1:]

    assert (outcome("bc"), outcome("b")) == (["x: stop on a"], [])


def test_the_least_harmful_way_goes_before_the_roomiest_host():
    hosts = ["a", host("live", 8), host("shared", 16), host("restart", 128)]
    moving = vm("x", "a", anti_affinity="g", mobility={"restart_only": {"restart": OTHER_CPU}})
    vms = [[moving, vm("y", "shared", anti_affinity="g", move="never")]] * 2 + [[moving]]
    decisions = [run(site(["a", *hosts[n + 1 :]], vms[n]), drain("a", allow=EVERYTHING)) for n in range(3)]
    assert [landed(decision)["x"] for decision in decisions] == ["live", "shared", "restart"]
    assert decisions[1].draft.warnings == ("x and y of anti affinity g share shared",)


def test_an_affinity_group_moves_whole_or_not_at_all():
    pair = [vm("x", "a", 20, affinity="g"), vm("y", "a", 20, affinity="g")]
    assert landed(run(site(["a", host("b", 40), host("c", 39)], pair), drain("a"))) == {"x": "b", "y": "b"}
    pinned = site("ab", [pair[0], pair[1] | {"move": "never"}])
    assert blocked(run(pinned, drain("a"))) == {"x": "affinity", "y": "pinned"}


def test_a_group_that_was_half_moved_is_reunited():
    fleet = site(["a", "b", host("c", 128)], [vm("x", "b", affinity="g"), vm("y", "a", affinity="g")])
    assert landed(run(fleet, drain("a"))) == {"y": "b"}


def test_a_vm_is_not_stopped_because_its_mate_is_busy():
    fleet = site("ab", [vm("x", "a", affinity="g", mobility=LOCKED), vm("y", "a", affinity="g")])
    assert blocked(run(fleet, drain("a", allow=["shutdown"]))) == {"x": "locked", "y": "affinity"}


@pytest.mark.parametrize("keys", [{"memory": "62G"}, {"only_hosts": "a"}, {"mobility": PASSTHROUGH}])
def test_a_stopped_mate_does_not_widen_the_tasks_shutdown(keys):
    stopped = vm("x", "a", affinity="g", running=False, marks={"stopped_for": "a"}) | keys
    fleet = site([host("a", 128, cordons=DRAINED), "b"], [stopped, vm("y", "a", affinity="g")])
    decision = run(fleet, drain("a", allow=["shutdown"]))
    assert (steps(decision), blocked(decision)) == ([], {"y": "affinity"})


def test_vms_on_an_offline_host_are_blockers():
    assert blocked(run(site([host("a", online=False), "b"], [vm("x", "a")]), drain("a"))) == {"x": "host_offline"}


def test_a_guest_that_ha_would_fetch_back_is_reported_or_left_to_platform():
    fleet = site("abc", [vm("x", "a", ha=True, mobility={"ha_tiers": [["a"], ["c"]]})])
    assert blocked(run(fleet, drain("a"))) == {"x": "ha_failback"}
    decision = run(fleet, drain("a", native_maintenance=True))
    assert (steps(decision), blocked(decision)) == (["a: cordon"], {})
    assert [one.name for one in decision.draft.findings.left_to_platform] == ["x"]
    assert landed(run(site("abc", [vm("x", "a", ha=True, mobility={"ha_tiers": [["a", "c"]]})]), drain("a"))) == {
        "x": "c"
    }


@pytest.mark.parametrize(
    ("others", "witness", "keeps_quorum"),
    [
        ([{}, {}], None, True),
        ([{}, {"online": False}], None, False),
        ([{}, {"cordons": DRAINED}], None, False),
        ([{}, {"cordoned": True}], None, True),
        ([{"votes": 3}, {"online": False}], None, True),
        ([{}], None, False),
        ([{}], {"votes": 1}, True),
        ([{}], {"votes": 1, "online": False}, False),
        ([{"online": False}], {"votes": 3}, False),
    ],
)
def test_site_quorum_goes_by_votes(others, witness, keeps_quorum):
    fleet = site([host(f"h{n}", votes=1) | keys for n, keys in enumerate([{}, *others])], witness=witness)
    assert blocked(run(fleet, drain("h0"))) == ({} if keeps_quorum else {"h0": "quorum"})
    assert blocked(run(fleet, drain("h0", allow=["lose_quorum"]))) == {}


def test_no_consent_lifts_max_unavailable():
    fleet = site(["a", host("b", cordons=DRAINED), "c"])
    assert messages(run(fleet, drain("a", allow=EVERYTHING), max_unavailable=1)) == [
        "a: 2 hosts would be unavailable, with b already drained or offline; the policy permits 1"
    ]
    assert (
        blocked(run(fleet, drain("a"), max_unavailable=2)) == blocked(run(fleet, drain("b"), max_unavailable=1)) == {}
    )


def members(*hosts, **keys):
    return [vm(f"cp-{number}", on, control_plane="k", **keys) for number, on in enumerate(hosts, start=1)]


def test_control_plane_members_move_one_at_a_time():
    decision = run(site("abcde", members(*"abc", mobility="restart")), drain("a", "b", allow=["restart"]))
    assert (landed(decision), waits(decision)) == ({"cp-1": "d", "cp-2": "e"}, [(), (), (1,), (2, 3)])


@pytest.mark.parametrize(
    ("its_host", "itself"), [({"online": False}, {}), ({"cordons": DRAINED}, {}), ({}, {"running": False})]
)
def test_a_member_that_is_down_bars_a_restart_but_not_a_live_move(its_host, itself):
    def outcome(mobility, *allow):
        vms = [*members("a", "b", mobility=mobility), vm("cp-3", "c", control_plane="k", **itself)]
        return blocked(run(site(["a", "b", host("c", **its_host)], vms), drain("a", allow=allow)))

    assert outcome("restart", "restart") == {"cp-1": "quorum"}
    assert outcome("restart", "restart", "lose_quorum") == outcome("live") == {}


def test_stops_add_up_against_the_majority():
    decision = run(site("ab", members(*"aab", mobility=PASSTHROUGH)), drain("a", allow=["shutdown"]))
    assert steps(decision) == ["a: cordon", "cp-1: stop on a"]
    assert messages(decision) == [
        "cp-2: control plane k would have 1 of 3 members up and needs 2. `allow: [lose_quorum]` permits it"
    ]


def test_each_owner_has_its_own_cordon_and_cordoning_again_loses_nothing():
    fleet = read_fleet(site([host("a", cordons=[{"reason": "fan", "drained": True}])]))
    assert steps(run(fleet, CordonHosts(frozenset("a"), Cordon()))) == []
    assert after(run(fleet, CordonHosts(frozenset("a"), Cordon("rolling")))).hosts["a"].cordons == (
        Cordon("manual", "fan", drained=True),
        Cordon("rolling"),
    )


def test_a_drain_that_cannot_finish_still_moves_whatever_a_consent_lets_fit():
    vms = [
        vm("p", "a", 8, only_hosts="b"),
        vm("q", "a", 7, mobility={"restart_only": {"c": OTHER_CPU, "d": OTHER_CPU}}),
        vm("r", "a", 6, only_hosts="c"),
        vm("s", "a", 5, only_hosts="b"),
    ]
    decision = run(site(["a", host("b", 8), host("c", 8), host("d", 7)], vms), drain("a", allow=["restart"]))
    assert (landed(decision), blocked(decision)) == ({"p": "b", "q": "d", "r": "c"}, {"s": "no_host"})
