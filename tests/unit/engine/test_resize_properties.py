"""The promises, for resizing and for `reserve_for: max`, over random fleets. BERTH_TEST_SEEDS searches further."""

import os
import random
from collections import Counter

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.effects import fleet_after
from support.fleets import added, after, drain, place, restore, run, through_json
from support.random_fleets import shuffled
from support.rehearsal import rehearse
from support.resizing import bounds, resize, resize_case

SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "200")))


def described(steps):
    return [step.describe() for step in steps]


def planned(seed):
    case, metrics = resize_case(seed)
    goal = resize(case.allow, **metrics)
    return case, goal, lambda fleet, saved=None: run(fleet, goal, saved, offers=case.offers, policy=case.policy)


@pytest.mark.parametrize("seed", SEEDS)
def test_promises_hold(seed):
    rng = random.Random(seed)
    case, _, plan_for = planned(seed)

    decision = plan_for(case.fleet)

    for _ in range(3):
        rehearse(decision, rng)
    assert plan_for(shuffled(case.fleet, rng)).plan == decision.plan
    assert plan_for(through_json(write_fleet(decision.recovery.fleet))).plan == decision.plan
    saved = Saved(read_plan(through_json(decision.plan.as_dict())))
    assert described(plan_for(case.fleet, saved).to_run) == described(decision.to_run)
    if not any(step.action == "add_host" for step in decision.to_run):
        assert plan_for(after(decision)).plan.steps == ()
        cut = rng.randint(0, len(decision.to_run))
        rest = plan_for(fleet_after(decision.draft, decision.to_run[:cut]), saved).to_run
        assert described(rest) == described(decision.to_run[cut:])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_vm_shrinks_unasked_or_below_its_use(seed):
    case, goal, plan_for = planned(seed)

    decision = plan_for(case.fleet)

    for step in (step for step in decision.to_run if step.action == "resize"):
        vm, usage = decision.draft.fleet.vms[step.vm_id], goal.usage[step.vm_id]
        base = vm.size.at_most(vm.sizing.pending or vm.size)
        assert step.size.memory >= min(base.memory, max(usage.memory_used, default=0))
        if vm.rules.bounds.hold(vm.size) and not vm.sizing.pending:
            may_shrink = vm.rules.autoscale.shrink
            assert step.size.memory >= vm.memory or (may_shrink and usage.memory_used)
            assert step.size.cpu >= vm.cpu or (may_shrink and usage.load and step.size.cpu >= 1000 * max(usage.load))
            assert vm.rules.bounds.hold(step.size)


def test_the_random_fleets_reach_every_way_of_resizing():
    seen = Counter()
    for seed in range(200):
        case, _, plan_for = planned(seed)
        plan = plan_for(case.fleet).plan
        seen.update((step.action, step.mode if step.action == "resize" else None) for step in plan.steps)
        seen.update(blocker.reason for blocker in plan.blockers)

    modes = [("resize", mode) for mode in ("live", "offline", "restart", "pending")]
    others = [("move", None), ("add_host", None), ("tag", None), "no_room", "needs_restart"]
    assert [kind for kind in (*modes, *others) if seen[kind] < 3] == []


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_the_other_planners_keep_room_for_the_max(seed):
    rng = random.Random(seed)
    case, _ = resize_case(seed)
    stored = {storage["name"] for storage in case.fleet.get("storages", ())} | {None}
    usable = (entry for entry in case.requests if entry.get("storage") in stored)
    requests = [entry | {"bounds": bounds((1, 4), (1, 8))} for entry in usable]
    fleet = case.fleet

    for goal in (place(*requests), drain(*case.hosts, allow=case.allow), restore(*case.hosts)):
        decision = run(fleet, goal, policy=case.policy | {"reserve_for": "max"})
        assert rehearse(decision, rng) == len(decision.to_run)
        if added(decision):
            return
        fleet = after(decision)
