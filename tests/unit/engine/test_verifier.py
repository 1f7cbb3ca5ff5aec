"""The verifier, given plans that no planner would make."""

from dataclasses import dataclass, replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.policy import read_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.restore import Restore
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Cordon
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.draft import Draft
from ansible_collections.berth.placement.plugins.module_utils._engine.steps import (
    ACTIONS,
    Blocker,
    CordonHost,
    MoveVm,
    UncordonHost,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from support.fleets import DRAINED, LOCKED, PASSTHROUGH, host, new, place, run, site, vm


def move(name, source, target, *after, mode="live", reason="drain"):
    return MoveVm(vm=name, vm_id=name, source=source, target=target, mode=mode, reason=reason, after=after)


def act(action, name, on, *after):
    return ACTIONS[action](vm=name, vm_id=name, host=on, after=after)


def numbered(steps):
    return [replace(step, id=number) for number, step in enumerate(steps, start=1)]


def verdict(fleet, *steps, allow=(), draining=None, **policy):
    """The faults, without the step that each begins with."""
    policy = read_policy(policy)
    if draining is None:  # a drain deletes only what it has replaced
        draining = "" if any(step.action == "delete" for step in steps) else "ab"
    draft = Draft(policy.apply(read_fleet(fleet)), policy, allow=frozenset(allow), draining=frozenset(draining))
    found = faults(replace(draft, cordon=Cordon(drained=True)), numbered(steps))
    return sorted({fault.split("): ", 1)[-1] for fault in found})


@pytest.mark.parametrize(
    ("target", "keys", "fault"),
    [
        ({"online": False}, {}, "b is not in service"),
        ({"cordoned": True}, {}, "b is not in service"),
        ({"networks": []}, {"networks": "lan"}, "b lacks a network"),
        ({"disk": 9}, {"storage": "fast"}, "b lacks a storage"),
        ({"disk": 9}, {"disk": 10}, "it can overfill the storage of disk on b"),
        ({}, {"memory": 61441}, "it can overfill the memory of b"),
        ({}, {"cpu": 16}, "it can overfill the cpu of b"),
        ({"cpu_overcommit": 9}, {"cpu": 17}, "b cannot run a VM of this size"),
        ({"slots": {"small": 0}}, {"instance_type": "small"}, "b has no such slot"),
        ({"reserved_for": "gpu"}, {}, "it breaks `reserved_for`"),
        *(
            ({}, {rule: "other"}, f"it breaks `{rule}`")
            for rule in ("zone", "pool", "host_tags", "only_hosts", "not_with")
        ),
        ({}, {"not_hosts": "b"}, "it breaks `not_hosts`"),
        ({}, {"anti_affinity": "g"}, "it can put x beside y, against `anti_affinity`"),
        ({}, {"not_with": "y", "allow": "colocate"}, "it can put x beside y, against `not_with`"),
        ({}, {"affinity": "f"}, "affinity group f would end on a, b"),
        ({}, {"move": "never"}, "the VM has `move: never`"),
        ({}, {"mobility": "unknown"}, "the VM is not known to be movable"),
        ({}, {"mobility": PASSTHROUGH}, "the VM is not known to be movable"),
        ({}, {"mobility": LOCKED}, "another operation holds the VM"),
        ({}, {"mobility": "restart"}, "the VM cannot move there live"),
        ({}, {"mobility": {"unreachable": {"b": {"reason": "r", "message": "no route"}}}}, "no route"),
        ({}, {"mobility": {"ha_tiers": [["a"]]}}, "HA would move the VM again"),
        ({}, {"running": False}, "the VM is stopped"),
        ({}, {"host": "b"}, "the VM is on b"),
    ],
)
def test_a_bad_move(target, keys, fault):
    others = [vm("y", "b", anti_affinity="g"), vm("z", "a", affinity="f")]
    assert verdict(site("ab", [vm("x", "a"), *others]), move("x", "a", "b")) == []
    assert verdict(site(["a", host("b", **target)], [vm("x", "a") | keys, *others]), move("x", "a", "b")) == [fault]


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([move("x", "a", "b", 1)], "it waits for a step that is not listed before it"),
        ([move("x", "a", "nowhere")], "it names no known host"),
        ([move("gone", "a", "b")], "it names no known VM"),
        ([move("x", "a", "b"), move("x", "b", "c")], "it conflicts with step 1"),
        ([move("x", "a", "b", mode="offline")], "the VM is running"),
        ([move("x", "a", "b", mode="restart")], "it needs `allow: [restart]`"),
        ([move("x", "a", "b", reason="return")], "the task does not call for this move"),
        ([move("x", "a", "b", reason="resume")], "there is nothing to resume"),
        ([act("stop", "x", "a")], "stopping it needs a drain and `allow: [shutdown]`"),
        ([act("start", "x", "a")], "Berth did not stop this VM"),
        ([act("delete", "x", "a")], "the VM is protected"),
        ([act("create", "x", "b")], "the VM exists"),
        ([act("tag", "x", "a")], "the task changes no marks of this VM"),
        ([CordonHost(host="a")] * 2, "another step changes the same cordon"),
    ],
)
def test_a_bad_step(steps, fault):
    assert verdict(site("abc", [vm("x", "a", protected=True)]), *steps) == [fault]


def test_an_id_used_twice():
    draft = run(site("a"), place(new("x"))).draft
    assert "step 1 (x: create on a): its id is used twice" in faults(draft, draft.steps * 2)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"memory": "40G"}, "it can overfill the memory of b"),
        ({"anti_affinity": "g"}, "it can put x beside y, against `anti_affinity`"),
        ({"control_plane": "k"}, "it can overlap step 1, on the same control plane"),
    ],
)
def test_steps_that_are_safe_only_in_order(keys, fault):
    fleet = site("abc", [vm("x", "a") | keys, vm("y", "b") | keys])
    assert verdict(fleet, move("y", "b", "c"), move("x", "a", "b")) == [fault]
    assert verdict(fleet, move("y", "b", "c"), move("x", "a", "b", 1)) == []


def test_order_is_followed_through_other_steps():
    fleet = site("abc", [vm("x", "a", 40), vm("y", "b", 40), vm("z", "a")])
    assert verdict(fleet, move("y", "b", "c"), move("z", "a", "c", 1), move("x", "a", "b", 2)) == []


def test_arrivals_that_fit_only_one_by_one():
    assert verdict(site("ab", [vm("x", "a", 40), vm("y", "a", 40)]), move("x", "a", "b"), move("y", "a", "b")) == [
        "it can overfill the memory of b"
    ]
    slots = site(["a", {"name": "b", "slots": {"s": 1}}], [vm(name, "a", instance_type="s") for name in "xy"])
    assert verdict(slots, move("x", "a", "b"), move("y", "a", "b", 1)) == ["it can overfill the slots of b"]


def test_an_arrival_must_follow_the_uncordon_and_precede_the_cordon():
    closed, uncordon = site(["a", host("b", cordons=DRAINED)], [vm("x", "a")]), UncordonHost(host="b")
    assert verdict(closed, uncordon, move("x", "a", "b")) == ["b is not in service"]
    assert verdict(closed, uncordon, move("x", "a", "b", 1)) == []
    assert verdict(site("ab", [vm("x", "a")]), move("x", "a", "b"), CordonHost(host="b")) == ["b is not in service"]


def test_staged_copies_that_fit_only_one_by_one():
    storages = [{"name": "local", "hosts": on, "free": free} for on, free in (("a", 10), ("b", 99))]
    image = {"name": "i", "id": 9, "host": "a", "disks": {"local": 10}, "boot_storage": "local", "boot_disk": 10}
    draft = run(
        site("ab", storages=storages, images=[image]), place(new("x", count=2, image="i", only_hosts="b"))
    ).draft
    assert faults(draft, [replace(step, after=()) for step in draft.steps]) == [
        f"step {number} (x-{number}: create on b): it can overfill the storage of local on a" for number in (1, 2)
    ]


def test_a_lost_site_quorum():
    fleet, cordon = site([host(name, votes=1) for name in "ab"]), CordonHost(host="a")
    assert verdict(fleet, cordon) == [
        "the cluster would keep 1 of 2 votes and needs 2. `allow: [lose_quorum]` permits it"
    ]
    assert verdict(fleet, cordon, allow=["lose_quorum"], max_unavailable=0) == [
        "1 hosts would be unavailable; the policy permits 0"
    ]


LOST_MAJORITY = ["control plane k would have 1 of 3 members up and needs 2. `allow: [lose_quorum]` permits it"]


@pytest.mark.parametrize("action", ["stop", "delete"])
def test_a_lost_majority(action):
    fleet = site("ab", [vm(name, "a", control_plane="k") for name in "xyz"])
    assert verdict(fleet, act(action, "x", "a"), allow=["shutdown"]) == []
    assert verdict(fleet, act(action, "x", "a"), act(action, "y", "a", 1), allow=["shutdown"]) == LOST_MAJORITY


def test_a_member_on_a_drained_host_counts_only_after_the_uncordon():
    vms = [vm(name, on, control_plane="k") for name, on in zip("xyz", "abc", strict=True)]
    fleet, uncordon = site(["a", "b", host("c", cordons=DRAINED)], vms), UncordonHost(host="c")
    assert verdict(fleet, uncordon, move("x", "a", "b", mode="restart"), allow=["restart"]) == LOST_MAJORITY
    assert verdict(fleet, uncordon, move("x", "a", "b", 1, mode="restart"), allow=["restart"]) == []


@pytest.mark.parametrize("blockers", [(), (Blocker(host="b", reason="host_offline", message="down"),)])
def test_a_planners_mistake_never_leaves_the_engine(blockers):
    @dataclass(frozen=True)
    class Careless(Restore):
        def draft(self, fleet, policy):
            return Draft(fleet, policy, tuple(numbered([act("stop", "x", "a")])), blockers)

    with pytest.raises(BerthError) as caught:
        run(site("ab", [vm("x", "a")]), Careless(frozenset("a")))
    assert caught.value.code == "unsafe_plan"
