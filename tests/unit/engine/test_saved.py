"""Saved plans: done, pending, in conflict, run in parts, and edited."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from support.fleets import DRAINED, after, blocked, drain, host, landed, new, place, remove, restore, run, site, vm

FLEET = site("abc", [vm("x", "a", uid="u1"), vm("y", "a"), vm("z", "c", 8)])
PLAN = run(FLEET, drain("a")).plan.as_dict()  # cordon a, then x and y to b


def saved(plan=PLAN, **options):
    return Saved(read_plan(plan), **options)


def edited(plan, id, **keys):
    return plan | {"steps": [step | keys if step["id"] == id else step for step in plan["steps"]]}


def with_step(plan, **step):
    return plan | {"steps": [*plan["steps"], {"id": 99, **step}]}


def conflicts(fleet, goal, plan, **options):
    with pytest.raises(BerthError) as caught:
        run(fleet, goal, saved(plan, **options))
    assert caught.value.code == "stale_plan"
    return [line.strip() for line in str(caught.value).splitlines()[1:-1]]


def ids(decision):
    return [step.id for step in decision.to_run]


def test_a_plan_runs_in_parts_and_then_is_done():
    fleet = FLEET
    for id in (1, 3, 2):
        decision = run(fleet, drain("a"), saved(only_steps=[id]))
        assert ids(decision) == [id]
        fleet = after(decision)
    decision = run(fleet, drain("a"), saved())
    assert (ids(decision), decision.done, decision.plan.as_dict()) == ([], {1, 2, 3}, PLAN)


@pytest.mark.parametrize(
    ("only", "message"), [([2], "step 2 must wait for step 1 (a: cordon)"), ([9], "only_steps: the plan has no step 9")]
)
def test_only_steps_refuses(only, message):
    with pytest.raises(BerthError) as caught:
        run(FLEET, drain("a"), saved(only_steps=only))
    assert str(caught.value) == message


def test_a_saved_target_holds_though_another_is_now_better():
    assert landed(run(FLEET | {"hosts": [*FLEET["hosts"], host("d", 512)]}, drain("a"), saved())) == {
        "x": "b",
        "y": "b",
    }


@pytest.mark.parametrize(
    ("change", "conflict"),
    [
        ({"site": "other"}, "it was made for site test, and this is other"),
        ({"vms": [vm("y", "a")]}, "step 2 (x: a -> b (live)): the VM is gone"),
        ({"vms": [vm("x", "c"), vm("y", "a")]}, "step 2 (x: a -> b (live)): the VM is on c"),
        (
            {"vms": [vm("x", "a", uid="u2"), vm("y", "a")]},
            "step 2 (x: a -> b (live)): that id now belongs to another VM",
        ),
        ({"vms": [vm("x", "a", 62), vm("y", "b")]}, "step 2 (x: a -> b (live)): it can overfill the memory of b"),
        ({"vms": [*FLEET["vms"], vm("w", "a")]}, "it lacks a step that is now needed (w: a -> b (live))"),
    ],
)
def test_a_conflict_fails_or_is_replanned(change, conflict):
    fleet = FLEET | change
    assert conflicts(fleet, drain("a"), PLAN) == [conflict]
    assert conflicts(fleet, drain("a"), PLAN, replan=True, only_steps=[1]) == [conflict]
    decision = run(fleet, drain("a"), saved(replan=True))
    assert decision.plan == run(fleet, drain("a")).plan
    assert decision.draft.warnings == ("the plan no longer held, so a new one was made",)


def test_a_vm_that_the_plan_left_out_stays_out():
    plan = run(site("ab", [vm("x", "a", move="never")]), drain("a")).plan.as_dict()
    decision = run(site("ab", [vm("x", "a")]), drain("a"), saved(plan))
    assert (ids(decision), blocked(decision)) == ([1], {"x": "pinned"})


def test_a_reused_id_is_not_deleted():
    plan = run(FLEET, remove("x")).plan.as_dict()
    assert ids(run(site("abc", [vm("other", "a", id="x", uid="u2", marks={})]), remove("gone"), saved(plan))) == []


def test_a_creation_that_was_cut_short_is_finished_under_the_same_plan():
    goal = place(new("x", count=2))
    plan = run(site("ab"), goal).plan.as_dict()
    fleet = site("ab", [vm("x-1", "a", id=101, unfinished={"action": "create", "host": "a"})])
    found = [(step.id, step.vm_id, step.describe()) for step in run(fleet, goal, saved(plan)).to_run]
    assert found == [(1, "101", "x-1: create on a (resume)"), (2, None, "x-2: create on b")]


def test_slots_that_no_longer_prove_that_the_rest_fits_are_not_relied_on():
    """A small VM takes a whole row of `large` with it. The rows then allow that the half-made VM fills the host."""

    def fleet(slots, *vms):
        half_made = vm("big", "a", instance_type="large", unfinished={"action": "create", "host": "a"})
        return site([{"name": "a", "slots": slots}], [half_made, *vms])

    goal, first = place({"name": "x", "instance_type": "small", "count": 2}), vm("x-1", "a", instance_type="small")
    plan = run(fleet({"small": 6, "large": 2}), goal).plan.as_dict()
    assert conflicts(fleet({"small": 5, "large": 1}, first), goal, plan) == [
        "step 2 (x-2: create on a): it can overfill the slots of a"
    ]


def test_a_step_that_is_done_out_of_turn_does_not_unchain_its_neighbours():
    def fleet(*hosts):
        return site("ab", [vm(f"cp-{n}", on, control_plane="k") for n, on in enumerate(hosts, start=1)])

    plan = run(fleet(*"aaa"), drain("a")).plan.as_dict()
    to_run = run(fleet(*"aba"), drain("a"), saved(plan)).to_run
    assert [(step.id, step.after) for step in to_run] == [(1, ()), (2, (1,)), (4, (1, 2, 3))]


NOT_CALLED_FOR = "this task's options do not call for it now"


@pytest.mark.parametrize(
    ("plan", "conflict"),
    [
        (with_step(PLAN, action="delete", vm="z", vm_id="z", host="c"), f"step 99 (z: delete on c): {NOT_CALLED_FOR}"),
        (with_step(PLAN, action="stop", vm="z", vm_id="z", host="c"), f"step 99 (z: stop on c): {NOT_CALLED_FOR}"),
        (with_step(PLAN, action="create", vm="w", host="c"), f"step 99 (w: create on c): {NOT_CALLED_FOR}"),
        (edited(PLAN, 2, mode="restart"), "step 2 (x: a -> b (restart)): it needs `allow: [restart]`"),
        (edited(PLAN, 2, to="nowhere"), "step 2 (x: a -> nowhere (live)): it names no known host"),
        (edited(PLAN, 2, reason="resume"), "it lacks a step that is now needed (x: a -> b (live))"),
    ],
)
def test_an_edited_plan_cannot_do_more_than_the_options_allow(plan, conflict):
    assert conflicts(FLEET, drain("a"), plan) == [conflict]


def test_a_cordon_step_for_another_host_is_never_run():
    assert ids(run(FLEET, drain("a"), saved(with_step(PLAN, action="cordon", host="c")))) == [1, 2, 3]


@pytest.mark.parametrize("goal", [remove("x"), drain("a")])
def test_only_a_restore_may_use_the_consent_for_a_return(goal):
    lodger = vm("x", "a", protected=True, mobility="restart", marks={"name": "x", "home": "b", "home_allow": "restart"})
    move = {"action": "move", "vm": "x", "vm_id": "x", "from": "a", "to": "b", "mode": "restart", "reason": "return"}
    fleet = site("ab", [lodger])
    plan = with_step(run(fleet, goal).plan.as_dict(), **move)
    assert conflicts(fleet, goal, plan) == [f"step 99 (x: a -> b (restart)): {NOT_CALLED_FOR}"]


def test_one_step_for_a_vm_does_not_stand_in_for_another():
    stopped = vm("x", "b", running=False, marks={"home": "a", "stopped_for": "b"})
    fleet, goal = site([host("a", cordons=DRAINED), "b"], [stopped]), restore("a", "b", return_vms=False)
    plan = run(fleet, goal).plan.as_dict()
    plan["steps"] = [step | {"after": []} for step in plan["steps"] if step["action"] != "start"]
    assert conflicts(fleet, goal, plan) == ["it lacks a step that is now needed (x: start on b)"]
