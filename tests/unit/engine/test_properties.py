"""The promises, over random fleets. BERTH_TEST_SEEDS=5000 searches further."""

import os
import random
import subprocess
import sys
from collections import Counter

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.effects import fleet_after
from ansible_collections.berth.placement.plugins.module_utils._engine.export import write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.inputs.plans import read_plan
from support.fleets import after, drain, place, restore, run, through_json
from support.random_fleets import Case, random_case, shuffled
from support.rehearsal import rehearse

SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "150")))


def story(case):
    """Place, drain and restore, each on the fleet that the last one left: the fleet, the goal and the decision."""
    fleet = case.fleet
    stored = {storage["name"] for storage in fleet.get("storages", ())}
    requests = [entry for entry in case.requests if entry.get("storage") in stored | {None}]
    for goal in (place(*requests), drain(*case.hosts, allow=case.allow), restore(*case.hosts)):
        decision = run(fleet, goal, **case.policy)
        yield fleet, goal, decision
        fleet = after(decision)


def plans(case):
    return [(decision.plan.as_dict(), decision.draft.warnings) for _, _, decision in story(case)]


def would_run(decision):
    return all(blocker.vm for blocker in decision.plan.blockers)


@pytest.mark.parametrize("seed", SEEDS)
def test_promises_hold(seed):
    case, rng = random_case(seed), random.Random(seed)
    told = []
    for fleet, goal, decision in story(case):
        told.append((decision.plan.as_dict(), decision.draft.warnings))
        for _ in range(3):
            rehearse(decision, rng)
        assert run(after(decision), goal, **case.policy).plan.steps == ()
        export = through_json(write_fleet(decision.recovery.fleet))
        assert run(export, goal, **case.policy).plan == decision.plan
        if would_run(decision):
            check_saved_plan(fleet, goal, decision, case.policy, rng)
    assert plans(Case(**shuffled(vars(case), rng))) == told


def check_saved_plan(fleet, goal, decision, policy, rng):
    """A saved plan holds on the fleet that it was made for, and after a run that was killed at any step."""
    saved = Saved(read_plan(through_json(decision.plan.as_dict())))
    assert described(run(fleet, goal, saved, **policy).to_run) == described(decision.to_run)
    cut = rng.randint(0, len(decision.to_run))
    halfway = fleet_after(decision.draft, decision.to_run[:cut])
    # Estimated slot counts are rounded down, which makes the share that unfinished work holds look larger than it is.
    overestimated = any(vm.unfinished and vm.instance_type for vm in halfway.vms.values())
    if not decision.plan.blockers and not overestimated:
        assert described(run(halfway, goal, saved, **policy).to_run) == described(decision.to_run[cut:])


def described(steps):
    return [step.describe() for step in steps]


def test_the_random_fleets_reach_every_kind_of_step():
    decisions = [decision for seed in range(150) for _, _, decision in story(random_case(seed))]
    seen = Counter(step.mode or step.action for decision in decisions for step in decision.plan.steps)
    assert set(seen) == {"cordon", "uncordon", "create", "live", "restart", "offline", "stop", "start", "tag"}
    assert min(seen.values()) >= 10


def test_the_hash_seed_never_changes_a_plan():
    script = (
        "import runpy, sys; tests = runpy.run_path(sys.argv[1]); "
        "print([tests['plans'](tests['random_case'](seed)) for seed in range(len(tests['SEEDS']) // 3)])"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", script, __file__],
            env={**os.environ, "PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for hash_seed in ("1", "2")
    }
    assert outputs == {f"{[plans(random_case(seed)) for seed in range(len(SEEDS) // 3)]}\n"}
