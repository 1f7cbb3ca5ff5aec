"""The promises about added hosts, over random fleets. BERTH_TEST_SEEDS=5000 searches further."""

import os
import random
from collections import Counter

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.drain import making_room
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.hosts.host_steps import hosts_to_learn_from
from ansible_collections.berth.placement.plugins.module_utils._engine.search import batches, consolidate
from support.fleets import added, after, bought, drain, place, remove, restore, run, through_json
from support.random_fleets import Case, growth_case, shuffled, tight_growth_case
from support.rehearsal import rehearse

SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "24")))


@pytest.fixture(params=[1, 0.02], ids=["full", "slight"])
def _effort(request, monkeypatch):
    """With little, the search gives up on small batches as it does on large ones. The promises hold all the same."""
    for module, name in ((batches, "fit_all"), (consolidate, "fewest_hosts"), (making_room, "make_room")):
        monkeypatch.setattr(module, name, scaled(getattr(module, name), request.param))


def scaled(solver, share):
    return lambda *arguments: solver(*arguments[:-1], arguments[-1] * share)


def plan(case, fleet, goal, saved=None):
    return run(fleet, goal, saved, offers=case.offers, **case.policy)


def goals(case):
    stored = {storage["name"] for storage in case.fleet.get("storages", ())}
    requests = [entry for entry in case.requests if entry.get("storage") in stored | {None}]
    names = [{key: entry[key] for key in ("name", "count") if key in entry} for entry in case.requests]
    return place(*requests), drain(*case.hosts, allow=case.allow), restore(*case.hosts), remove(*names)


def story(case):
    """Place, drain, restore and delete as a run does: learn the slots, buy, and plan again. Yields every plan."""
    fleet = case.fleet
    for goal in goals(case):
        decision = plan(case, fleet, goal)
        while teachers := [host.name for host in to_learn_from(decision) if host.planned]:
            yield fleet, goal, decision
            fleet = bought(decision, teachers)
            decision = plan(case, fleet, goal)
        yield fleet, goal, decision
        if added(decision):
            guessed = any(host.slots_unknown for host in decision.draft.fleet.hosts.values())
            fleet, before = bought(decision), decision
            decision = plan(case, fleet, goal)
            assert added(decision) == [], "the hosts that were bought did not suffice"
            assert guessed or len(arrivals(decision, gentle=True)) >= len(arrivals(before, gentle=True))
            yield fleet, goal, decision
        fleet = after(decision)


def to_learn_from(decision):
    return hosts_to_learn_from(decision.draft.fleet, decision.to_run)


def arrivals(decision, gentle=False):
    """With `colocate`, how many more VMs find a host depends on where the others went."""
    vms = [step.vm_in(decision.draft) for step in decision.to_run if step.arrives_on and step.reason != "make_room"]
    may_share = "colocate" in decision.draft.allow.union(*(vm.rules.allow for vm in decision.draft.fleet.vms.values()))
    return [] if gentle and may_share and decision.draft.draining else vms


@pytest.mark.usefixtures("_effort")
@pytest.mark.parametrize("seed", SEEDS)
def test_promises_hold_when_hosts_are_added(seed):
    check_promises(growth_case(seed), random.Random(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_promises_hold_when_room_is_made_and_hosts_are_added(seed):
    check_promises(tight_growth_case(seed), random.Random(seed))


def check_promises(case, rng):
    told = []
    for fleet, goal, decision in story(case):
        told.append(decision.plan)
        rehearse(decision, rng)
        assert plan(case, through_json(write_fleet(decision.recovery.fleet)), goal).plan == decision.plan
        if added(decision):
            check_need(case, fleet, goal, decision)
        if added(decision) and all(blocker.vm for blocker in decision.plan.blockers):
            check_saved_plan(case, fleet, goal, decision, rng)
    assert [decision.plan for _, _, decision in story(Case(**shuffled(vars(case), rng)))] == told


def check_need(case, fleet, goal, decision):
    """Without the offers, some VM has no host, or gets one only by a consent."""
    if all(offer.startswith("own-") for offer, _ in added(decision)):
        return
    without = run(fleet, goal, offers=[], **case.policy)
    shares = any("share" in warning for warning in without.draft.warnings)
    assert shares or len(arrivals(without)) < len(arrivals(decision))


def check_saved_plan(case, fleet, goal, decision, rng):
    """It holds before, between and after its purchases, unless it has come to buy a host that no VM needs."""
    saved = Saved(read_plan(through_json(decision.plan.as_dict())))
    assert plan(case, fleet, goal, saved).draft.steps == decision.plan.steps
    if any(host.slots_unknown for host in decision.draft.fleet.hosts.values()):
        return
    names = [step.host for step in decision.to_run if step.action == "add_host"]
    for some in (names, rng.sample(names, len(names) // 2)):
        halfway = bought(decision, some, pending=rng.random() < 0.5)
        outcome = followed(case, halfway, goal, saved)
        if outcome is None:
            assert len(some) < len(names)
            assert all(offer.startswith("own-") for offer, _ in added(plan(case, halfway, goal)))
        else:
            assert len(added(outcome)) == len(names) - len(some)
            rehearse(outcome, rng)


def followed(case, fleet, goal, saved):
    try:
        return plan(case, fleet, goal, saved)
    except BerthError as error:
        if error.code != "stale_plan" or "add_host" not in str(error):
            raise
        return None


def test_the_random_fleets_reach_every_step_on_hosts():
    decisions = [decision for seed in range(1, 30, 2) for _, _, decision in story(growth_case(seed))]
    seen = Counter(step.action for decision in decisions for step in decision.to_run)
    assert min(seen["add_host"], seen["release_host"], seen["move"]) >= 10
    assert seen["await_host"]
    assert any(map(to_learn_from, decisions))
    assert any(offer.startswith("own-") for decision in decisions for offer, _ in added(decision))
