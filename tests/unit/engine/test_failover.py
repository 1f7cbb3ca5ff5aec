"""N+1, `keep_failover` and headroom."""

import random
import re

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.analysis.failover import (
    Failover,
    without_second_copy,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.fit.assignments import (
    book,
    bundle_refusals,
    no_consents,
    unbook,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.fit.ledger import Ledger
from ansible_collections.berth.placement.plugins.module_utils._engine.model.request import new_vm
from support.fleets import (
    LOCKED,
    PASSTHROUGH,
    after,
    at_risk,
    blocked,
    governed,
    host,
    instance,
    landed,
    messages,
    new,
    paid,
    place,
    room_for,
    run,
    shape,
    site,
    vm,
)
from support.random_fleets import random_case


@pytest.mark.parametrize(
    ("keys", "stranded"),
    [
        ({"move": "never"}, False),
        ({"mobility": "restart"}, False),
        ({"mobility": LOCKED}, False),
        ({"mobility": {"ha_tiers": [["a"], ["b"]]}}, False),
        ({"mobility": PASSTHROUGH, "running": False}, False),
        ({"mobility": PASSTHROUGH}, True),
        ({"only_hosts": ["a"]}, True),
        ({"memory": "61G"}, True),
    ],
)
def test_what_strands_a_vm(keys, stranded):
    assert at_risk(site("ab", [vm("x", "a", **keys), vm("y", "b")])).get("a") == (["x"] if stranded else None)


def test_a_failover_moves_no_other_vm():
    vms = [vm("big", "a", 32), vm("small", "b", 16), vm("p", "b", 24), vm("q", "c", 44)]
    assert at_risk(site("abc", vms))["a"] == ["big"]


def test_a_cordoned_host_absorbs_nothing():
    assert at_risk(site(["a", host("b", cordoned=True)], [vm("x", "a")])) == {"a": ["x"]}
    assert at_risk(site([host("a", cordoned=True)], [vm("x", "a")])) == {"a": ["x"]}


def test_keep_failover_says_which_loss_a_vm_would_leave_unabsorbed():
    assert messages(run(site("ab", [vm("x", "a", 40)]), place(new("n", 30)), keep_failover=True)) == [
        "n: on b, the loss of b would leave n without a host; others do no better (`policy.keep_failover`)"
    ]


def test_keep_failover_tries_other_hosts_first():
    fleet = site([host("a", 64), host("b", 40), host("c", 32)], [vm("x", "a", 36), vm("y", "c", 20)])
    assert landed(run(fleet, place(new("n", 8)))) == {"n": "b"}
    assert landed(run(fleet, place(new("n", 8)), keep_failover=True)) == {"n": "a"}


def test_a_new_vm_fails_over_together_with_its_affinity_group():
    fleet = site(["a", host("b", 20), host("c", 20)], [vm("x", "a", 16, affinity=["app"])])
    assert landed(run(fleet, place(new("n", 4, affinity=["app"])), keep_failover=True)) == {"n": "a"}
    assert landed(run(fleet, place(new("n", 8, affinity=["app"])), keep_failover=True)) == {}


def test_a_saved_plan_is_judged_by_the_sums_that_made_it():
    hosts = [{"name": name, "slots": {"m5.large": 6, "m5.xlarge": 2}} for name in "ba"]
    fleet = site(hosts, [instance("x", "xlarge", host="b"), instance("y", host="b")])
    goal = place(instance("n"))
    plan = run(fleet, goal, keep_failover=True).plan
    assert run(fleet, goal, Saved(plan), keep_failover=True).to_run == list(plan.steps) != []


def test_a_host_that_is_at_risk_already_blocks_nothing():
    fleet = site("ab", [vm("gpu", "a", mobility=PASSTHROUGH)])
    assert landed(run(fleet, place(new("n")), keep_failover=True)) == {"n": "b"}


def test_keep_failover_binds_a_saved_plan():
    fleet, goal = site("ab", [vm("x", "a", 40)]), place(new("n", 30))
    with pytest.raises(BerthError, match="the loss of b could no longer be absorbed"):
        run(fleet, goal, Saved(run(fleet, goal).plan), keep_failover=True)


@pytest.mark.parametrize("size", [12, 20, 28])
@pytest.mark.parametrize("count", [3, 4, 5])
def test_keep_failover_counts_on_no_host_that_is_not_added(size, count):
    fleet, goal = site([host("a", 32)]), place(new("n", size, count=count))
    keys = {"offers": [shape("node", 32)], "keep_failover": True}
    decision = run(fleet, goal, **keys)
    assert at_risk(after(decision)) == {}
    assert run(fleet, goal, Saved(decision.plan), **keys).plan.steps == decision.plan.steps


@pytest.mark.parametrize(
    ("keys", "count"), [({}, 7), ({"anti_affinity": ["g"]}, 2), ({"affinity": ["g"]}, 4), ({"not_with": ["x"]}, 4)]
)
def test_headroom_keeps_the_rules(keys, count):
    assert room_for(site("ab", [vm("x", "a")]), new("n", 16, **keys)) == count


def test_headroom_counts_slots_and_a_shared_storage_once():
    ceph = {"name": "ceph", "hosts": ["a", "b"], "free": 50, "shared": True}
    assert room_for(site("ab", storages=[ceph]), new("n", disk=10, storage="ceph")) == 5
    assert room_for(site([paid("a"), paid("b")]), instance("n", "xlarge")) == 8


def test_a_replicated_vm_counts_only_where_its_replica_is():
    def stranded(free):
        storages = [{"name": "zfs", "hosts": list("abc"), "free": 1}]
        vms = [vm("db", "a", 8, disks={"zfs": 500}, mobility={"replicas": ["b"]}), vm("p", "b", 64 - free)]
        return at_risk(site("abc", vms, storages=storages)).get("a")

    assert (stranded(8), stranded(7)) == (None, ["db"])


def test_the_vms_without_a_second_copy_are_listed():
    storages = [{"name": name, "hosts": ["a", "b"], "free": 99, "shared": name == "ceph"} for name in ("ceph", "lvm")]
    vms = [
        vm("local", "a", disks={"lvm": 9}),
        vm("mixed", "a", disks={"lvm": 1, "ceph": 9}),
        vm("shared", "a", disks={"ceph": 9}),
        vm("replicated", "b", disks={"lvm": 9}, mobility={"replicas": ["a"]}),
        vm("off", "b", disks={"lvm": 9}, running=False),
    ]
    assert without_second_copy(governed(site("ab", vms, storages=storages))[0]) == {"a": ["local", "mixed"]}


@pytest.mark.parametrize("keys", [{"mobility": PASSTHROUGH}, {"only_hosts": "a"}, {"memory": "66G"}])
def test_the_neighbours_of_a_vm_that_is_lost_anyway_keep_their_protection(keys):
    fleet = site([host("a", 256), "b"], [vm("gpu", "a") | keys, vm("x", "a", 40)])
    assert landed(run(fleet, place(new("n", 24)), keep_failover=True)) != {}
    assert blocked(run(fleet, place(new("n", 25)), keep_failover=True)) == {"n": "failover"}


def test_keep_failover_judges_vms_of_one_size_each_for_itself():
    hosts = [host("a", networks=["dmz", "lan"]), host("b", networks=["lan"]), host("c", networks=["lan"])]
    decision = run(site(hosts), place(new("m", network="dmz"), new("n", network="lan")), keep_failover=True)
    assert (blocked(decision), list(landed(decision))) == ({"m": "failover"}, ["n"])


def test_a_vm_gets_the_room_that_a_refused_one_leaves():
    decision = run(site([host("a", 64), host("b", 8)]), place(new("m", 60), new("n", 7, count=2)), keep_failover=True)
    assert blocked(decision) == {"m": "failover", "n-2": "failover"}


@pytest.mark.parametrize("seed", range(60))
def test_no_refusal_says_only_that_hosts_fit(seed):
    case = random_case(seed)
    entries = [entry | {"count": 6} for entry in case.requests if not entry.keys() & {"storage", "not_with"}]
    refusals = messages(run(case.fleet, place(*entries), **case.policy | {"keep_failover": True}))
    assert [message for message in refusals if re.search(r"[1-9]\d* of \d+ hosts fit", message)] == []


@pytest.mark.parametrize("seed", range(3))
def test_what_the_guard_remembers_is_what_a_fresh_check_finds(seed):
    rng, names = random.Random(seed), [f"h{number}" for number in range(14)]
    vms = [
        vm(f"{on}-{n}", on, rng.choice([2, 8, 16]), anti_affinity=f"g{rng.randrange(40)}")
        for on in names
        for n in "abc"
    ]
    fleet, policy = governed(site(names, vms))
    entries = [new(f"n{n}", rng.choice([8, 16, 24]), anti_affinity=f"g{rng.randrange(60)}") for n in range(150)]
    newcomers = [policy.govern(new_vm(request, fleet)) for request in place(*entries).requests]
    ledger, booked, verdicts = Ledger(fleet, policy, newcomers), [], set()
    failover = Failover(ledger, expected=[(one,) for one in newcomers])
    for pair in (((one,), fleet.hosts[rng.choice(names)]) for one in newcomers):
        if bundle_refusals(ledger, *pair, no_consents):
            continue
        book(ledger, [pair])
        failover.enter(*pair)
        fresh = Failover(ledger, [*booked, pair])
        absorbed = [failover.absorbs(name) for name in names]
        assert absorbed == [not fresh.stranded(name) for name in names]
        verdicts.add(all(absorbed))
        if all(absorbed) and rng.random() < 0.8:
            booked.append(pair)
        else:
            unbook(ledger, [pair])
            failover.withdraw(pair[1])
    assert verdicts == {True, False}
