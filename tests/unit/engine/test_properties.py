"""The promises, over random fleets. BERTH_TEST_SEEDS=5000 searches further."""

import os
import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Mobility, Unfinished
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.effects import fleet_after
from support.fleets import after, drain, place, remove, restore, run, through_json
from support.random_fleets import Case, random_case, rebuild_case, shuffled, tight_case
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
    check_promises(random_case(seed), random.Random(seed))


@pytest.mark.parametrize("seed", SEEDS[1::3])
def test_promises_hold_when_room_is_made(seed):
    check_promises(tight_case(seed), random.Random(seed))


@pytest.mark.parametrize("seed", [one for one in SEEDS[2::5] if "slots" not in random_case(one).fleet["hosts"][0]])
def test_promises_hold_under_keep_failover(seed):
    """A preview rounds slots down, and so can show a host at risk that is not."""
    case = random_case(seed)
    check_promises(replace(case, policy=case.policy | {"keep_failover": True}), random.Random(seed))


def check_promises(case, rng):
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
    if decision.plan.blockers:
        return
    try:
        outcome = described(run(halfway, goal, saved, **policy).to_run)
    except BerthError as error:
        outcome = {line.partition("): ")[2] for line in str(error).splitlines()[1:-1]} or error
    doubts = {f"it can overfill the slots of {name}" for name in rounded_down(decision.draft.fleet, halfway)}
    assert outcome == described(decision.to_run[cut:]) or (isinstance(outcome, set) and outcome <= doubts)


def rounded_down(before, now):
    """Hosts with unfinished work whose rows lost part of a slot. Their counts no longer show how little that takes."""
    for name, host in now.hosts.items():
        if not any(vm.unfinished and vm.unfinished.host == name for vm in now.vms.values()):
            continue
        whole = before.hosts[name].slots or {}
        if len({Fraction(host.slots[kind], count) for kind, count in whole.items() if count}) > 1:
            yield name


def described(steps):
    return [step.describe() for step in steps]


def test_the_random_fleets_reach_every_kind_of_step():
    decisions = [decision for seed in range(150) for _, _, decision in story(random_case(seed))]
    seen = Counter(step.mode or step.action for decision in decisions for step in decision.plan.steps)
    assert set(seen) == {"cordon", "uncordon", "create", "live", "restart", "offline", "stop", "start", "tag"}
    assert min(seen.values()) >= 10


def test_the_tight_fleets_need_room_made():
    made = [run(one.fleet, drain(*one.hosts, allow=one.allow), **one.policy) for one in map(tight_case, range(150))]
    assert sum(any(step.reason == "make_room" for step in one.plan.steps) for one in made) >= 10


def rebuilding(case):
    return drain(*case.hosts, allow=case.allow, specs=case.specs, checks_readiness=case.checked)


@pytest.mark.parametrize("seed", SEEDS)
def test_promises_hold_when_vms_are_rebuilt(seed):
    case, rng = rebuild_case(seed), random.Random(seed)
    goal = rebuilding(case)
    decision = run(case.fleet, goal, **case.policy)
    for _ in range(3):
        rehearse(decision, rng)
    assert run(through_json(write_fleet(decision.recovery.fleet)), goal, **case.policy).plan == decision.plan
    other = Case(**shuffled(vars(case), rng))
    assert run(other.fleet, rebuilding(other), **other.policy).plan == decision.plan
    if would_run(decision):
        check_saved_plan(case.fleet, goal, decision, case.policy, rng)
        for fleet in interruptions(decision):
            check_rerun(fleet, case, rng)


def interruptions(decision):
    """The fleet after each step of a drain, and in the middle of each creation."""
    for count, step in enumerate(decision.to_run, start=1):
        fleet = fleet_after(decision.draft, decision.to_run[:count])
        yield as_reported(fleet)
        if step.action == "create" and not step.vm_id:
            begun = Unfinished("create", step.host)
            half_made = replace(fleet.vms[f"new:{step.vm}"], running=False, unfinished=begun)
            yield as_reported(fleet_after(decision.draft, decision.to_run[: count - 1]).with_vms([half_made]))


def as_reported(fleet):
    """A provider gives a new VM an id of its own, and can move it no better than the old one."""
    vms = (
        replace(vm, id=f"{vm.marks.replaces}+", mobility=Mobility("rebuild")) if vm.id.startswith("new:") else vm
        for vm in fleet.vms.values()
    )
    return replace(fleet, vms={vm.id: vm for vm in vms})


def check_rerun(fleet, case, rng):
    """A new plan is safe, accounts for every VM that it leaves running, and leaves one VM to each name."""
    rerun = run(fleet, rebuilding(case), **case.policy)
    rehearse(rerun, rng)
    end = as_reported(after(rerun))
    explained = {blocker.vm_id for blocker in rerun.plan.blockers} | {
        vm.id for vm in rerun.draft.findings.left_to_platform
    }
    assert {vm.id for vm in end.vms_on(frozenset(case.hosts)) if vm.running} <= explained
    assert all(len(end.answering_to(vm.name)) == 1 for vm in fleet.vms.values())


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_deleting_by_name_accounts_for_both_halves(seed):
    case = rebuild_case(seed)
    names = sorted({vm["name"] for vm in case.fleet["vms"]})[::2] or ["absent"]
    plan = run(case.fleet, remove(*names), **case.policy).plan
    seen = [step.vm_id for step in plan.steps if step.action == "delete"] + [one.vm_id for one in plan.blockers]
    assert sorted(seen) == sorted(vm.get("id", vm["name"]) for vm in case.fleet["vms"] if vm["name"] in names)
    assert run(case.fleet, remove(*reversed(names)), **case.policy).plan == plan


def test_the_random_fleets_reach_every_state_of_a_replacement():
    made = [run(case.fleet, rebuilding(case), **case.policy).plan for case in map(rebuild_case, range(150))]
    seen = Counter((step.action, step.reason) for plan in made for step in plan.steps)
    assert seen["delete", "replace"] > seen["create", "replace"] >= 50
    assert seen["create", "resume"]
    reasons = {blocker.reason for plan in made for blocker in plan.blockers}
    assert {"needs_rebuild", "replacement", "quorum", "no_room", "protected", "affinity"} <= reasons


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
