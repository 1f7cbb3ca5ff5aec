"""Saved plans that add and release hosts: before, between and after the purchases, and edited."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from support.fleets import (
    added,
    after,
    bought,
    drain,
    guest,
    instance,
    landed,
    m5,
    paid,
    place,
    remove,
    run,
    site,
    steps,
)

OFFERS = [m5(zones=["x", "y"], max=2)]
FLEET = site([paid("a", slots={"m5.2xlarge": 0, "m5.large": 1}, purchase={"pool": "base"})])
GOAL = place(instance("v", "2xlarge", count=3))
FIRST = run(FLEET, GOAL, offers=OFFERS)
PLAN = FIRST.plan.as_dict()  # add two hosts; then v-1 and v-3 go to the first, and v-2 to the second


def follow(fleet, plan=PLAN, goal=GOAL, offers=OFFERS, sold_out=(), **options):
    return run(fleet, goal, Saved(read_plan(plan), **options), offers=offers, sold_out=sold_out)


def conflicts(*arguments, **options):
    with pytest.raises(BerthError) as caught:
        follow(*arguments, **options)
    assert caught.value.code == "stale_plan"
    return {line.strip().split("): ")[-1] for line in str(caught.value).splitlines()[1:-1]}


def edited(plan, id, **keys):
    return plan | {"steps": [step | keys if step["id"] == id else step for step in plan["steps"]]}


def with_step(plan, **step):
    return plan | {"steps": [*plan["steps"], {"id": 99, **step}]}


@pytest.mark.parametrize("there", [[], ["new:m5-1"], ["new:m5-2"], ["new:m5-1", "new:m5-2"]])
@pytest.mark.parametrize("pending", [False, True])
def test_a_plan_buys_only_the_hosts_that_it_still_lacks(there, pending):
    decision = follow(bought(FIRST, there, pending))
    actions = [step.action for step in decision.to_run]
    assert (actions.count("add_host"), actions.count("await_host")) == (2 - len(there), len(there) * pending)
    hosts = decision.draft.fleet.hosts
    assert {vm: hosts[name].purchase.planned_as for vm, name in landed(decision).items()} == landed(FIRST)


def test_the_rest_is_bought_after_vms_have_taken_the_first_host():
    fleet = after(follow(bought(FIRST, ["new:m5-1"]), only_steps=[3]))
    assert (len(fleet.vms), added(follow(fleet))) == (1, [("m5", "x")])


def test_an_own_host_keeps_its_zone_once_the_plan_has_begun_to_buy():
    fleet, goal = site([paid("a", zone="y", cordoned=True)]), place(instance("db", own_host=True), instance("v"))
    first = run(fleet, goal, offers=[m5()])
    assert added(follow(bought(first, ["new:m5-1"]), first.plan.as_dict(), goal, [m5()])) == [("own-db", "y")]


def test_a_plan_that_has_run_is_done():
    assert follow(after(follow(bought(FIRST)))).to_run == []


NOT_CALLED_FOR = "this task's options do not call for it now"


@pytest.mark.parametrize("there", [[], ["new:m5-1"]])
def test_no_host_is_bought_that_the_options_no_longer_call_for(there):
    fleet = bought(FIRST, there)
    roomy = fleet.with_hosts(run(site([paid("b"), paid("c")]), GOAL).draft.fleet.hosts.values())
    assert conflicts(roomy) == {NOT_CALLED_FOR}
    assert NOT_CALLED_FOR in conflicts(fleet, offers=[])
    assert conflicts(fleet, offers=[m5(zones=["y"])]) & {NOT_CALLED_FOR, "the task calls for another host"}
    assert conflicts(fleet, sold_out=[("m5", "x")]) & {NOT_CALLED_FOR, "the task calls for another host"}


def test_a_host_that_another_plan_added_under_the_same_name_is_not_taken_for_this_ones():
    namesake = paid("b", zone="y", purchase={"offer": "m5", "planned_as": "new:m5-1"})
    assert NOT_CALLED_FOR in conflicts(site([*FLEET["hosts"], namesake]))


@pytest.mark.parametrize(
    ("plan", "conflict"),
    [
        (edited(PLAN, 1, zone="y"), "the task calls for another host"),
        (edited(PLAN, 1, offer="dear"), "the task calls for another host"),
        (edited(PLAN, 3, after=[]), "its host is not ready"),
        (edited(PLAN, 1, action="await_host", offer=None, zone=None), "the task calls for another host"),
        (edited(PLAN, 4, host="new:m5-1", after=[1]), "no VM goes there"),
        (edited(PLAN, 4, host="new:m5-1", after=[1]), "it can overfill the slots of new:m5-1"),
        (with_step(PLAN, action="add_host", host="new:m5-1", offer="m5", zone="x"), "a host is added twice"),
        (with_step(PLAN, action="add_host", host="new:m5-3", offer="m5", zone="x"), NOT_CALLED_FOR),
        (with_step(PLAN, action="release_host", host="a"), NOT_CALLED_FOR),
        (with_step(PLAN, action="update_host", host="new:m5-9"), NOT_CALLED_FOR),
    ],
)
def test_an_edited_plan_is_rejected(plan, conflict):
    assert conflict in conflicts(FLEET, plan)


def test_a_plan_that_has_begun_to_buy_cannot_be_edited_past_max():
    plan = with_step(PLAN, action="add_host", host="new:m5-3", offer="m5", zone="x")
    moved = {**PLAN["steps"][4], "id": 100, "host": "new:m5-3", "after": [99]}
    plan["steps"] = [*(step for step in plan["steps"] if step["id"] != 5), moved]
    assert conflicts(bought(FIRST, ["new:m5-1"]), plan) == {"offer m5 would have 3 hosts, and its `max` is 2"}


def test_a_plan_may_release_its_idle_host_though_a_fresh_one_would_use_it():
    fleet, goal = site([paid("a", purchase={"offer": "m5", "bought_for": "v"}), paid("b")]), place(instance("v"))
    fresh = run(fleet, goal)
    plan = with_step(edited(fresh.plan.as_dict(), 1, host="b"), action="release_host", host="a")
    assert (steps(fresh), steps(follow(fleet, plan, goal))) == (
        ["v: create on a"],
        ["v: create on b", "a: release_host"],
    )
    assert conflicts(fleet, edited(plan, 1, host="a"), goal) == {"v can still be on it"}


def test_a_release_must_wait_for_the_last_vm():
    fleet, goal = site([paid("a")], [guest("x", "a")]), remove("x")
    decision = run(fleet, goal)
    assert steps(decision) == ["x: delete on a", "a: release_host"]
    assert conflicts(fleet, edited(decision.plan.as_dict(), 2, after=[]), goal) == {"x can still be on it"}
    assert follow(after(decision), decision.plan.as_dict(), goal).to_run == []


@pytest.mark.parametrize(("keys", "rule"), [({"own_host": True}, "own_host"), ({}, "policy.host_overrides")])
def test_a_vm_cannot_be_edited_onto_a_host_that_is_not_for_it(keys, rule):
    fleet, goal = site([paid("a"), paid("b", purchase=None, off_limits=True)]), place(instance("v", **keys))
    plan = run(fleet, goal).plan.as_dict()
    plan["steps"] = [{"id": 1, "action": "create", "vm": "v", "host": "b"}]
    assert f"it breaks `{rule}`" in conflicts(fleet, plan, goal)


def test_a_drain_whose_host_has_been_released_since_is_done():
    plan = run(site([paid("a"), paid("b")]), drain("a")).plan.as_dict()

    assert follow(site([paid("b")], released=["a"]), plan, drain("a")).to_run == []


def test_among_equal_hosts_a_standing_pool_goes_before_one_that_would_be_released():
    fleet = site([paid("a", purchase={"offer": "m5"}), paid("b", purchase={"pool": "base"})])

    assert landed(run(fleet, place(instance("v", "large")), strategy="pack")) == {"v": "b"}
