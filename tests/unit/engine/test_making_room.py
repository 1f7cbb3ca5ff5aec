"""Drains that move other VMs out of the way."""

from dataclasses import replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.effects import fleet_after
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from support.fleets import (
    DRAINED,
    LOCKED,
    PASSTHROUGH,
    added,
    after,
    blocked,
    drain,
    host,
    landed,
    messages,
    restore,
    run,
    shape,
    site,
    steps,
    vm,
    waits,
)

MADE_ROOM = ["a: cordon", "small: b -> c (live)", "big: a -> b (live)"]


def tight(big=(), **small):
    """Only b can take the big VM, and only once the small one has gone to c."""
    pinned = [vm("p", "b", 24, move="never"), vm("q", "c", 44, move="never")]
    return site("abc", [vm("big", "a", 32, **dict(big)), vm("small", "b", 16, **small), *pinned])


def swap():
    """x and y must change places, and only d has room to park one of them."""
    vms = [vm("big", "a", 4, only_hosts=["a", "b"]), vm("x", "b", 8, not_hosts=["d"]), vm("y", "c", 6)]
    vms.append(vm("last", "a", 6, only_hosts=["a", "d"]))
    return site(["a", host("b", 10), host("c", 8), host("d", 6)], vms)


def test_a_vm_gives_way_first_and_stays_where_it_went():
    decision = run(tight(), drain("a"))
    assert (steps(decision), waits(decision)) == (MADE_ROOM, [(), (1,), (1, 2)])
    assert [step.reason for step in decision.plan.steps] == [None, "make_room", "drain"]
    assert landed(run(after(decision), restore("a"))) == {"big": "a"}


def test_making_room_can_be_switched_off():
    assert messages(run(tight(), drain("a", make_room=False))) == [
        "big: 0 of 2 hosts fit: 2 lack memory (closest is b: 24 GiB free, 32 GiB wanted)"
    ]


def test_making_room_comes_before_a_new_host_and_before_a_stop():
    decision = run(tight({"allow": ["shutdown"]}), drain("a"), offers=[shape("node", 64)])
    assert (steps(decision), added(decision)) == (MADE_ROOM, [])


def test_making_room_comes_before_sharing_a_host():
    vms = [vm("one", "a", anti_affinity=["db"], not_hosts=["c"]), vm("two", "b", anti_affinity=["db"])]
    assert landed(run(site("abc", vms), drain("a", allow=["colocate"]))) == {"two": "c", "one": "b"}


def test_room_is_made_for_the_vms_that_may_not_be_stopped():
    fleet = tight()
    fleet["vms"].append(vm("spare", "a", 20, allow=["shutdown"]))
    assert steps(run(fleet, drain("a"))) == [*MADE_ROOM, "spare: stop on a"]


def test_an_offer_does_not_keep_room_from_being_made():
    fleet = tight({"pool": "old"})
    fleet["hosts"] = [one | {"pool": "old"} for one in fleet["hosts"]]
    fleet["vms"].append(vm("spare", "a", 20, allow=["shutdown"]))
    decision = run(fleet, drain("a"), offers=[shape("node", 32)])
    assert landed(decision) == {"small": "c", "big": "b", "spare": "new:node-1"}


def test_a_replacement_waits_for_the_move_that_makes_its_room():
    fleet = tight({"mobility": "rebuild", "marks": {"name": "big"}})
    decision = run(fleet, drain("a", allow=["replace"], specs=[{"name": "big", "cpu": 1, "memory": "32G"}]))
    assert (steps(decision)[1:3], waits(decision)[2]) == ([MADE_ROOM[1], "big: create on b (replace)"], (1, 2))


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"move": "never"}, "it has `move: never`"),
        ({"control_plane": "k"}, "it is a member of control plane k"),
        ({"mobility": "restart"}, "it would need a restart"),
        ({"mobility": LOCKED}, "a backup holds it"),
        ({"not_with": "gone"}, "its `not_with` names 'gone', which cannot be found"),
    ],
)
def test_a_vm_that_never_gives_way_is_named_and_no_proof_rests_on_it(keys, why):
    (blocker,) = run(tight(**keys), drain("a", allow=["restart", "lose_quorum"])).plan.blockers
    assert not blocker.impossible
    assert f". Not moved to make room: small ({why}). None found" in blocker.message


def test_a_proof_may_rest_on_vms_that_nobody_could_move():
    fleet = tight(mobility=PASSTHROUGH)
    fleet["vms"][2:] = [vm("p", "b", 24, mobility=PASSTHROUGH), vm("q", "c", 44, mobility=PASSTHROUGH)]
    (blocker,) = run(fleet, drain("a")).plan.blockers
    assert blocker.as_dict()["impossible"] is True
    assert blocker.message.endswith(
        "Proved impossible: the best host is short of 8 GiB of memory even with every VM that can move gone "
        "(24 GiB free, 32 GiB wanted)"
    )


def test_a_stopped_vm_gives_way_offline():
    assert steps(run(tight(mobility="restart", running=False), drain("a")))[1] == "small: b -> c (offline)"


@pytest.mark.parametrize("mobility", [LOCKED, "unknown"])
def test_a_vm_that_may_yet_be_able_to_move_rules_out_a_proof(mobility):
    decision = run(tight(mobility=mobility), drain("a"))
    assert "impossible" not in decision.plan.blockers[0].as_dict()
    assert messages(decision)[0].endswith("None found by moving other VMs, though a plan may exist")
    assert decision.draft.findings.to_inspect == ({"small"} if mobility == "unknown" else set())


def test_an_easy_drain_asks_about_no_other_vm():
    assert run(tight({"memory": "8G"}, mobility="unknown"), drain("a")).draft.findings.to_inspect == set()


def test_a_shortage_in_all_is_given_in_figures_even_beside_a_busy_vm():
    vms = [vm("x", "a", 20), vm("y", "a", 20), vm("p", "b", 40), vm("q", "c", 54, mobility=LOCKED)]
    (message,) = messages(run(site("abc", vms), drain("a")))
    assert message.endswith("short of 6 GiB of memory in all (34 GiB free, 40 GiB wanted)")


def test_no_proof_is_claimed_beside_a_host_that_is_added():
    fleet = tight()
    fleet["vms"].append(vm("second", "a", 32))
    decision = run(fleet, drain("a"), offers=[shape("node", 32, max=1)])
    assert [blocker.impossible for blocker in decision.plan.blockers if blocker.impossible] == []
    assert added(decision) == [("node", None)]


def test_a_hopeless_vm_does_not_change_where_the_others_go():
    fleet = site("abc", [vm("huge", "a", 60, only_hosts=["a", "b"]), vm("x", "a"), vm("p", "b", 50, move="never")])
    decision = run(fleet, drain("a"))
    assert (landed(decision), blocked(decision)) == ({"x": "c"}, {"huge": "no_host"})


def test_two_vms_swap_by_way_of_a_third_host():
    assert steps(run(swap(), drain("a")))[1:4] == ["y: c -> d (live)", "x: b -> c (live)", "y: d -> b (live)"]


def resumed(plan, draft, cut):
    return [step.id for step in run(fleet_after(draft, plan.steps[:cut]), drain("a"), Saved(plan)).to_run]


@pytest.mark.parametrize("cut", range(7))
def test_a_saved_swap_resumes_after_any_step(cut):
    decision = run(swap(), drain("a"))
    assert resumed(decision.plan, decision.draft, cut) == list(range(cut + 1, 7))


@pytest.mark.parametrize("cut", range(7))
def test_a_saved_plan_resumes_although_a_vm_steps_aside_and_comes_back(cut):
    decision = run(site("abcd", [vm("big", "a"), vm("x", "b"), vm("y", "c")]), drain("a"))
    cordon, last = decision.plan.steps
    route = [("x", "b", "d"), ("y", "c", "b"), ("y", "b", "d"), ("x", "d", "b")]
    moves = [replace(last, vm=name, vm_id=name, source=a, target=b, reason="make_room") for name, a, b in route]
    chain = [replace(step, id=id, after=(id - 1,)) for id, step in enumerate([*moves, last], start=2)]
    assert resumed(replace(decision.plan, steps=(cordon, *chain)), decision.draft, cut) == list(range(cut + 1, 7))


def test_a_saved_plan_makes_room_only_if_the_task_does():
    with pytest.raises(BerthError, match=r"small: b -> c .* do not call for it"):
        run(tight(), drain("a", make_room=False), Saved(run(tight(), drain("a")).plan))


@pytest.mark.parametrize("marks", [{}, {"home": "d"}], ids=["at home", "a lodger"])
def test_a_rerun_sees_to_a_move_that_was_cut_short(marks):
    fleet = tight(unfinished={"action": "move", "host": "c", "mode": "live"}, marks=marks)
    fleet["hosts"].append(host("d", cordons=DRAINED))
    decision = run(fleet, drain("a"))
    assert steps(decision) == ["small: close an earlier run's work, which left it on b", *MADE_ROOM]


@pytest.mark.parametrize("keys", [{"mobility": PASSTHROUGH}, {"mobility": "restart", "allow": ["shutdown"]}])
def test_a_saved_stop_still_marks_a_vm_that_a_hook_has_powered_off(keys):
    goal = drain("a", allow=["shutdown"])
    saved = Saved(run(site("ab", [vm("x", "a", **keys)]), goal).plan)
    stopped = after(run(site("ab", [vm("x", "a", running=False, **keys)]), goal, saved))
    assert (stopped.vms["x"].host, stopped.vms["x"].marks.stopped_for) == ("a", "a")
    assert run(stopped, goal, saved).to_run == []


@pytest.mark.parametrize(
    ("keys", "change", "fault"),
    [
        ({}, {"mode": "restart"}, "the task does not call for this move"),
        ({}, {"mode": "offline"}, "the VM is running"),
        ({}, {"target": "a"}, "a is not in service"),
        ({"control_plane": "k"}, {}, "the task does not call for this move"),
        ({"move": "never"}, {}, "the VM has `move: never`"),
        ({"mobility": "unknown"}, {}, "the VM is not known to be movable"),
        ({"mobility": "restart"}, {}, "the VM cannot move there live"),
        ({"mobility": LOCKED}, {}, "another operation holds the VM"),
        ({"not_with": ["q"]}, {}, "it can put small beside q, against `not_with`"),
        ({"memory": "21G"}, {}, "it can overfill the memory of c"),
    ],
)
def test_the_verifier_rejects_a_tampered_move(keys, change, fault):
    cordon, aside, last = run(tight(), drain("a")).plan.steps
    draft = run(tight(**keys), drain("a", allow=["restart", "colocate"])).draft
    assert f"step 2 ({replace(aside, **change).describe()}): {fault}" in faults(
        draft, [cordon, replace(aside, **change), last]
    )


def test_the_verifier_rejects_an_arrival_that_does_not_wait_for_its_room():
    draft = run(tight(), drain("a")).draft
    hasty = [*draft.steps[:2], replace(draft.steps[2], after=(1,))]
    assert faults(draft, hasty) == ["step 3 (big: a -> b (live)): it can overfill the memory of b"]


def test_the_verifier_rejects_a_drained_vm_that_passes_for_one_that_gives_way():
    draft = run(tight(), drain("a")).draft
    homeless = [*draft.steps[:2], replace(draft.steps[2], reason="make_room")]
    assert faults(draft, homeless) == ["step 3 (big: a -> b (live)): the task does not call for this move"]
