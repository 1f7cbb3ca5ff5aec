"""Under `keep_failover`, no resize or restore puts a host at risk."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from support.fleets import (
    DRAINED,
    PASSTHROUGH,
    after,
    at_risk,
    blocked,
    drain,
    host,
    landed,
    messages,
    restore,
    run,
    site,
    steps,
    vm,
)
from support.random_fleets import random_case, tight_case
from support.resizing import needing, resize, resize_case, scaling


def pair():
    return site("ab", [scaling("db", "a", 16), vm("web", "b", 24)])


def test_a_vm_grows_only_as_far_as_it_could_fail_over():
    assert at_risk(after(run(pair(), resize(db=needing(48))))) != {}
    decision = run(pair(), resize(db=needing(48)), keep_failover=True)
    assert steps(decision) == ["db: resize to 1 core and 40 GiB, on a (live)"]
    assert blocked(decision) == {"db": "failover"}
    assert "8 GiB short: with more, the loss of a would leave db without a host" in messages(decision)[0]
    assert steps(run(after(decision), resize(db=needing(48)), keep_failover=True)) == []


def test_growth_does_not_take_the_room_that_another_vm_would_fail_over_to():
    fleet = site("ab", [scaling("db", "a", 16, mobility=PASSTHROUGH), vm("web", "b", 24)])
    decision = run(fleet, resize(db=needing(48)), keep_failover=True)
    assert "gets 1 core and 40 GiB" in messages(decision)[0]
    assert "the loss of b would leave web without a host" in messages(decision)[0]


def test_a_vm_that_cannot_fail_over_anyway_may_grow():
    fleet = site("ab", [scaling("db", "a", 16, mobility=PASSTHROUGH)])
    assert blocked(run(fleet, resize(db=needing(48)), keep_failover=True)) == {}


def test_a_vm_does_not_move_to_grow_where_it_could_not_fail_back():
    fleet = site([host("a", 16), "b"], [scaling("db", "a", 8, move="auto")])
    assert landed(run(fleet, resize(db=needing(32)))) == {"db": "b"}
    decision = run(fleet, resize(db=needing(32)), keep_failover=True)
    assert steps(decision) == ["db: resize to 1 core and 16 GiB, on a (live)"]
    assert "on b, the loss of b would leave db without a host" in messages(decision)[0]


def test_a_saved_resize_is_stale_once_it_would_cost_failover():
    plan = run(pair(), resize(db=needing(40)), keep_failover=True).plan
    assert run(pair(), resize(db=needing(40)), Saved(plan), keep_failover=True).to_run
    fuller = site("ab", [*pair()["vms"], vm("late", "b", 8)])
    with pytest.raises(BerthError, match="the loss of a would leave db"):
        run(fuller, resize(db=needing(40)), Saved(plan), keep_failover=True)


def test_no_resize_of_a_random_site_puts_a_host_at_risk():
    harmed = 0
    for seed in range(120):
        case, metrics = resize_case(seed)
        goal, policy = resize(["restart"], **metrics), case.policy | {"keep_failover": False}
        before = at_risk(case.fleet, **policy).keys()
        harmed += not at_risk(after(run(case.fleet, goal, policy=policy)), **policy).keys() <= before
        kept = run(case.fleet, goal, policy=policy | {"keep_failover": True})
        assert at_risk(after(kept), **policy).keys() <= before, seed
    assert harmed >= 10


def lodger(name, on, gib):
    return vm(name, on, gib, marks={"name": name, "home": "a"})


def test_a_vm_stays_away_if_its_return_would_put_a_host_at_risk():
    vms = [lodger("big", "c", 20), lodger("small", "c", 8), vm("db", "b", 48)]
    fleet = site([host("a", cordons=DRAINED), "b", host("c", 32)], vms)
    assert "b" in at_risk(after(run(fleet, restore("a"))))
    decision = run(fleet, restore("a"), keep_failover=True)
    assert (landed(decision), at_risk(after(decision))) == ({"small": "a"}, {})
    assert decision.draft.warnings == (
        "big stays on c, not a: the loss of b would leave db without a host (`policy.keep_failover`). "
        "A later restore tries again",
    )


def test_a_restore_of_a_random_site_risks_no_more_than_lifting_the_cordon_does():
    harmed = 0
    for seed in range(160):
        case = (random_case, tight_case)[seed % 2](seed // 2)
        name, policy = case.fleet["hosts"][0]["name"], case.policy | {"keep_failover": False}
        drained = after(run(case.fleet, drain(name, allow=["restart"]), policy=policy))
        before = at_risk(after(run(drained, restore(name, return_vms=False), policy=policy)), **policy).keys()
        harmed += not at_risk(after(run(drained, restore(name), policy=policy)), **policy).keys() <= before
        kept = run(drained, restore(name), policy=policy | {"keep_failover": True})
        assert at_risk(after(kept), **policy).keys() <= before, seed
    assert harmed >= 10
