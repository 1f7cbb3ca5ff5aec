"""Finding room for growth, and the ways in which a size is applied."""

from dataclasses import replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Size
from support.fleets import (
    after,
    at_risk,
    blocked,
    bought,
    drain,
    host,
    landed,
    m5,
    messages,
    new,
    paid,
    place,
    restore,
    room_for,
    run,
    shape,
    site,
    steps,
    vm,
    waits,
    waves_of,
)
from support.resizing import NO_HOTPLUG, bounds, needing, resize, scaling, typed

AUTO = {"move": "auto"}


def crowded(grower=None, neighbours=AUTO, spare=64):
    """Host a has 4 GiB free."""
    others = [vm(name, "a", gib, **neighbours) for name, gib in (("small", 4), ("medium", 8), ("large", 16))]
    return site(["a", host("b", spare)], [scaling("db", "a", 32, **grower or {}), *others])


def test_growth_that_fits_moves_nothing():
    assert steps(run(crowded(), resize(db=needing(36)))) == ["db: resize to 1 core and 36 GiB, on a (live)"]


@pytest.mark.parametrize(
    ("gib", "moved"), [(40, ["small"]), (41, ["medium"]), (48, ["large"]), (56, ["large", "small"])]
)
def test_the_fewest_and_smallest_neighbours_give_way(gib, moved):
    decision = run(crowded(), resize(db=needing(gib)))

    assert sorted(landed(decision)) == moved
    assert after(decision).vms["db"].memory == gib * 1024
    assert waits(decision)[-1] == (len(moved),)


def test_the_vm_itself_moves_where_that_takes_fewer_moves():
    decision = run(crowded(AUTO), resize(db=needing(56)))

    assert steps(decision) == ["db: a -> b (live)", "db: resize to 1 core and 56 GiB, on b (live)"]


def test_it_takes_its_affinity_group_along_only_if_all_may_move():
    def fleet(**mate):
        vms = [scaling("db", "a", 16, affinity="g", **AUTO), vm("mate", "a", affinity="g", **mate)]
        return site([host("a", 24), "b"], vms)

    assert landed(run(fleet(**AUTO), resize(db=needing(32)))) == {"db": "b", "mate": "b"}
    assert steps(run(fleet(), resize(db=needing(32)))) == ["db: resize to 1 core and 20 GiB, on a (live)"]


@pytest.mark.parametrize(
    "keys", [{}, {"move": "never"}, AUTO | {"control_plane": "k"}, AUTO | {"mobility": "restart"}, AUTO | {"zone": "z"}]
)
def test_neighbours_that_may_not_give_way_stay_and_it_gets_what_fits(keys):
    decision = run(crowded(neighbours=keys), resize(["restart"], db=needing(40)))

    assert steps(decision) == ["db: resize to 1 core and 36 GiB, on a (live)"]
    assert messages(decision) == [
        "db: should have 1 core and 40 GiB, and gets 1 core and 36 GiB, which is 4 GiB short: a lacks memory (0 GiB "
        "free, 4 GiB wanted); `move: auto` on it, or on more of its neighbours, would let Berth try other hosts"
    ]
    assert steps(run(after(decision), resize(["restart"], db=needing(40)))) == []


def test_neighbours_give_way_for_a_part_of_the_goal_too():
    decision = run(crowded(spare=8), resize(db=needing(60)))

    assert steps(decision) == ["medium: a -> b (live)", "db: resize to 1 core and 44 GiB, on a (live)"]


def test_a_host_is_added_only_where_no_move_helps():
    offers = [shape("big", 128)]

    assert "add_host" not in str(steps(run(crowded(), resize(db=needing(40)), offers=offers)))
    assert steps(run(crowded(spare=2), resize(db=needing(40)), offers=offers)) == [
        "new:big-1: add_host (big)",
        "small: a -> new:big-1 (live)",
        "db: resize to 1 core and 40 GiB, on a (live)",
    ]


def test_growth_waits_for_the_shrinking_that_makes_room():
    fleet = site(["a"], [scaling("grows", "a", 32), scaling("shrinks", "a", 32, autoscale={"shrink": True})])

    decision = run(fleet, resize(grows=needing(48), shrinks=needing(16)))

    assert [(step.vm, step.after) for step in decision.plan.steps] == [("shrinks", ()), ("grows", (1,))]


def test_scarce_room_goes_first_to_the_vm_that_is_furthest_from_its_goal():
    fleet = site([host("a", 32)], [scaling("cosy", "a", 20), scaling("starved", "a", 4)])

    assert steps(run(fleet, resize(cosy=needing(26), starved=needing(12)))) == [
        "starved: resize to 1 core and 12 GiB, on a (live)"
    ]


@pytest.mark.parametrize(
    ("keys", "allow", "mode"),
    [
        ({}, ["restart"], "live"),
        ({"sizing": NO_HOTPLUG}, [], "pending"),
        ({"sizing": NO_HOTPLUG}, ["restart"], "restart"),
        ({"sizing": NO_HOTPLUG, "allow": ["restart"]}, [], "restart"),
        ({"sizing": NO_HOTPLUG, "running": False}, [], "offline"),
        ({"sizing": NO_HOTPLUG, "control_plane": "alone"}, ["restart"], "pending"),
        ({"sizing": NO_HOTPLUG, "mobility": {"erases": True}}, ["restart"], "pending"),
    ],
)
def test_the_least_harmful_way_is_used(keys, allow, mode):
    decision = run(site(["a"], [scaling("x", "a", **keys)]), resize(allow, x=needing(8)))

    assert [step.mode for step in decision.plan.steps] == [mode]


def test_a_pending_size_holds_its_room_until_a_restart_completes_it():
    waiting = after(run(site(["a"], [scaling("x", "a", sizing=NO_HOTPLUG)]), resize(x=needing(48))))

    assert waiting.vms["x"].memory == 4096
    assert blocked(run(waiting, place(new("y", 32)))) == {"y": "no_room"}
    assert steps(run(waiting, resize(x=needing(48)))) == []
    assert steps(run(waiting, resize(["restart"]))) == ["x: resize to 1 core and 48 GiB, on a (restart)"]


def test_somebody_elses_pending_change_is_no_reason_for_a_restart():
    theirs = NO_HOTPLUG | {"pending": {"cpu": 4, "memory": "8G"}}

    assert steps(run(site(["a"], [scaling("x", "a", sizing=theirs)]), resize(["restart"]))) == []


def test_the_mark_of_a_size_that_has_since_been_applied_is_cleared():
    marks = {"name": "x", "resizing_to": {"cpu": 1, "memory": "4G"}}

    decision = run(site(["a"], [vm("x", "a", marks=marks)]), resize())

    assert steps(decision) == ["x: tag on a (settled)"]
    assert after(decision).vms["x"].marks.resizing_to is None


def test_members_of_a_control_plane_restart_one_at_a_time():
    members = [scaling(f"cp-{name}", name, sizing=NO_HOTPLUG, control_plane="k") for name in "abc"]

    decision = run(site("abc", members), resize(["restart"], **{one["name"]: needing(8) for one in members}))

    assert waits(decision) == [(), (1,), (2,)]


def test_an_instance_needs_consent_and_changes_hosts_in_the_same_restart():
    fleet = site([{"name": "a", "zone": "x", "slots": {"m5.large": 3}}, paid("b")], [typed("x", "a", **AUTO)])

    assert blocked(run(fleet, resize(x=needing(16)))) == {"x": "needs_restart"}
    assert steps(run(fleet, resize(["restart"], x=needing(16)))) == ["x: resize to m5.xlarge, a -> b (restart)"]


def test_a_host_is_bought_for_an_instance_that_has_outgrown_its_own():
    fleet = site([{"name": "a", "zone": "x", "slots": {"m5.large": 3}}], [typed("x", "a", **AUTO)])
    goal = resize(["restart"], x=needing(16))

    decision = run(fleet, goal, offers=[m5()])

    assert steps(decision) == ["new:m5-1: add_host (m5 in x)", "x: resize to m5.xlarge, a -> new:m5-1 (restart)"]
    assert [step.action for step in run(bought(decision), goal, offers=[m5()]).plan.steps] == ["resize"]


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        ({"size": Size(1000, 60 * 1024)}, "the task does not call for this size"),
        ({"size": Size(1000, 1024)}, "the task does not call for this size"),
        ({"mode": "restart"}, "it needs `allow: [restart]`"),
        ({"mode": "pending"}, "the change cannot be left pending"),
        ({"after": ()}, "it can overfill the memory of a"),
        ({"vm": "large", "vm_id": "large"}, "this task's options do not call for it now"),
    ],
)
def test_an_edited_resize_is_refused(edit, problem):
    goal = resize(db=needing(40))
    plan = run(crowded(), goal).plan

    with pytest.raises(BerthError) as refused:
        run(crowded(), goal, Saved(replace(plan, steps=(plan.steps[0], replace(plan.steps[1], **edit)))))

    assert problem in str(refused.value)


class TestReserveForMax:
    """Each VM has 4 GiB, and may come to have 40."""

    @staticmethod
    def fleet(*hosts, on="ab"):
        return site(hosts or "ab", [scaling(f"on-{name}", name, bounds=bounds((1, 2), (4, 40))) for name in on])

    def test_placing_counts_old_and_new_vms_at_their_max(self):
        assert blocked(run(self.fleet(), place(new("x", 32)))) == {}
        assert blocked(run(self.fleet(), place(new("x", 32)), reserve_for="max")) == {"x": "no_room"}
        small = new("x", bounds=bounds(gib=(4, 32)))
        assert blocked(run(self.fleet(), place(small), reserve_for="max")) == {"x": "no_room"}

    def test_a_new_vm_is_made_at_its_own_size(self):
        decision = run(site(["a"]), place(new("x", bounds=bounds(gib=(4, 32)))), reserve_for="max")
        assert decision.draft.new_vms["x"].memory == 4096

    def test_draining(self):
        assert landed(run(self.fleet(), drain("a"))) == {"on-a": "b"}
        assert blocked(run(self.fleet(), drain("a"), reserve_for="max")) == {"on-a": "no_room"}

    def test_restoring(self):
        away = scaling("away", "b", bounds=bounds((1, 2), (4, 40)), marks={"name": "away", "home": "a"})
        fleet = self.fleet(on="a")
        fleet["vms"].append(away)
        assert landed(run(fleet, restore("a"))) == {"away": "a"}
        assert landed(run(fleet, restore("a"), reserve_for="max")) == {}

    def test_failover_and_headroom(self):
        assert (at_risk(self.fleet()), list(at_risk(self.fleet(), reserve_for="max"))) == ({}, ["a", "b"])
        assert (room_for(self.fleet(), new("x", 20)), room_for(self.fleet(), new("x", 20), reserve_for="max")) == (6, 2)

    def test_waves(self):
        fleet = self.fleet(*"abcd", on="abc")
        assert max(map(len, waves_of(fleet, 2).waves)) == 2
        assert max(map(len, waves_of(fleet, 2, reserve_for="max").waves)) == 1

    def test_growth_within_the_max_always_fits_and_a_neighbours_room_is_kept(self):
        fleet = self.fleet(host("a", 48), on="a")
        fleet["vms"].append(scaling("other", "a", bounds=bounds((1, 2), (4, 8))))
        decision = run(fleet, resize(**{"on-a": needing(40), "other": needing(8)}), reserve_for="max")
        assert (len(decision.plan.steps), waits(decision), blocked(decision)) == (2, [(), ()], {})

    def test_measured_memory_leaves_room_for_the_max_too(self):
        fleet = self.fleet(host("a", memory_used="4G"), on="a")
        assert room_for(fleet, new("x", 20), memory_basis="used") == 3
        assert room_for(fleet, new("x", 20), memory_basis="used", reserve_for="max") == 1
