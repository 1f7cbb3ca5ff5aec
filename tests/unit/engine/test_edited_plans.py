"""An edited plan, or one made with other options, cannot do what the task's own options do not allow."""

import random
from collections import Counter

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from support import soak
from support.fleets import after, drain, place, remove, restore, run
from support.random_fleets import CONSENTS, rebuild_case
from support.rehearsal import rehearse
from support.resizing import resize, resize_case

pytestmark = pytest.mark.soak

EVERY_CONSENT = [*CONSENTS, "replace", "erase_local_disks"]
WORDS = {
    "action": ["move", "stop", "start", "delete", "tag", "cordon", "uncordon", "release_host", "create"],
    "mode": ["live", "offline", "restart", "pending"],
    "reason": ["drain", "return", "make_room", "resize", "rebalance", "resume", "replace", "settled"],
}


def tasks(seed):
    """Tasks as a fleet, a goal, the same goal with more freedom, and which steps the first one may ever take."""
    case, metrics = resize_case(seed) if seed % 3 else (rebuild_case(seed), {})
    everyone = [vm["name"] for vm in case.fleet["vms"]]  # one that has a replacement is there twice
    fleet, hosts, names = case.fleet, case.hosts, [name for name in everyone if everyone.count(name) == 1]
    stored = {storage["name"] for storage in fleet.get("storages", ())} | {None}
    entries = [entry for entry in case.requests if entry.get("storage") in stored and "own_host" not in entry]
    other_hosts = [host["name"] for host in fleet["hosts"]][-2:]

    rebuildable = [spec["name"] for spec in case.specs] + [name for name in everyone if everyone.count(name) > 1]

    def on_own_hosts(step):
        rebuilt = step.action in ("create", "delete") and step.vm in rebuildable
        return rebuilt or step.action in ("move", "await_host") or (step.action, step.host in hosts) in OWN

    draining = drain(*hosts, allow=case.allow, specs=case.specs)
    yield case, fleet, draining, drain(*other_hosts, *hosts, allow=EVERY_CONSENT, specs=case.specs), on_own_hosts
    yield case, fleet, place(*entries), remove(*names, allow=EVERY_CONSENT), lambda step: step.action in HARMLESS
    yield (
        case,
        fleet,
        remove(*names[:1]),
        remove(*names, allow=EVERY_CONSENT),
        lambda step: step.vm in (None, *names[:1]),
    )
    yield case, fleet, resize(**metrics), resize(EVERY_CONSENT, **metrics), lambda step: step.action in RESIZING
    drained = run(fleet, draining, policy=case.policy)
    if not any(step.action == "add_host" for step in drained.to_run):
        yield case, after(drained), restore(*hosts[:1]), restore(*hosts), lambda step: is_homecoming(step, hosts[0])


OWN = {("cordon", True), ("stop", True), ("release_host", True), ("release_host", False), ("add_host", False)}
HARMLESS = ("create", "tag", "await_host", "release_host")
RESIZING = ("resize", "move", "tag", "add_host", "await_host", "release_host")


def is_homecoming(step, host):
    return step.action in ("tag", "release_host", "await_host") or (step.target or step.host) == host


def edited(plan, foreign, fleet, rng):
    steps = [dict(step) for step in plan["steps"]]
    for step in rng.sample(foreign["steps"], min(len(foreign["steps"]), rng.choice([0, 0, 1]))):
        steps.append(step | {"id": len(steps) + 1, "after": [one["id"] for one in steps]})
    if steps and rng.random() < 0.8:
        step, vm = rng.choice(steps), rng.choice([*fleet.vms.values(), None])
        key = rng.choice([key for key in step if key not in ("id", "vm_id", "offer", "zone")])
        if key == "vm" and vm and "vm_id" in step:
            step |= {"vm": vm.name, "vm_id": vm.id, "from" if "from" in step else "host": vm.host}
        elif key in ("after", "size"):
            step[key] = [] if key == "after" else {"cpu": rng.randint(1, 9), "memory": rng.choice([1, 6, 24]) * 1024}
        else:
            step[key] = rng.choice(WORDS.get(key) or list(fleet.hosts))
    return plan | {"steps": steps}


def outcomes(seed):
    rng = random.Random(seed)
    for case, fleet, goal, freer, permitted in tasks(seed):
        own, foreign = (run(fleet, one, policy=case.policy) for one in (goal, freer))
        plans = [edited(own.plan.as_dict(), foreign.plan.as_dict(), own.draft.fleet, rng) for _ in range(8)]
        for plan in (foreign.plan.as_dict(), *plans):
            try:
                decision = run(fleet, goal, Saved(read_plan(plan)), policy=case.policy)
            except BerthError as error:
                yield error.code
                continue
            if not all(blocker.vm for blocker in decision.plan.blockers):  # a blocked host stops the whole plan
                continue
            assert [
                step.describe() for step in decision.to_run if step.reason != "resume" and not permitted(step)
            ] == []
            rehearse(decision, rng)
            yield "accepted"


@pytest.mark.parametrize("first", soak.rounds(quick=3, full=100))
def test_what_is_accepted_is_safe_and_within_the_options(first):
    seen = Counter(outcome for seed in range(first * 15, first * 15 + 15) for outcome in outcomes(seed))

    assert seen.keys() == {"accepted", "stale_plan", "invalid_input"}
