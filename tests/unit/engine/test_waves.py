"""Waves, and the excerpts of a fleet that they are judged in. BERTH_TEST_SEEDS=5000 searches further."""

import json
import os
import random
from dataclasses import replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import decide
from ansible_collections.berth.placement.plugins.module_utils._engine.fit.ledger import Ledger
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.excerpt import Excerpts
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from support.fleets import DRAINED, PASSTHROUGH, after, drain, governed, host, new, run, site, vm, waves_of
from support.modules import Site
from support.random_fleets import random_case, rebuild_case

SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "100")))


def voters(names, **keys):
    return site([host(name, votes=1) for name in names], **keys)


@pytest.mark.parametrize(
    ("fleet", "keys", "sizes"),
    [
        (site("abcde"), {}, [2, 3]),
        (site("abcde"), {"max_unavailable": 1}, [1] * 5),
        (voters("abcde"), {}, [1, 2, 2]),
        (voters("abcd"), {}, [1] * 4),
        (voters("abcd", witness={"votes": 1}), {}, [2, 2]),
        (voters("abcd"), {"allow": ["lose_quorum"]}, [2, 2]),
    ],
)
def test_waves_keep_within_the_limits(fleet, keys, sizes):
    assert sorted(map(len, waves_of(fleet, 3, **keys).waves)) == sizes


def test_hosts_that_are_down_already_can_share_a_wave():
    fleet = site(["a", "b", host("y", online=False), host("z", online=False)])
    assert waves_of(fleet, 2, hosts="byz", max_unavailable=2).waves == [["y", "z"]]


def test_the_owners_cordoned_hosts_come_first_and_count_as_back_for_the_rest():
    left = after(run(voters("abc", vms=[vm("x", "c")]), drain("c", owner="rolling")))
    found = waves_of(left, 2)
    assert (found.waves, found.resumed, found.blockers) == ([["c"], ["a"], ["b"]], ["c"], [])


def test_a_host_that_somebody_else_drained_counts_as_down():
    fleet = site([host("a", votes=1), host("b", votes=1), host("c", votes=1, cordons=DRAINED)])
    assert [(one.host, one.reason) for one in waves_of(fleet, 1).blockers] == [("a", "quorum"), ("b", "quorum")]


def test_a_host_that_cannot_be_drained_is_in_no_wave():
    fleet = site("abc", [vm("gpu", "b", mobility=PASSTHROUGH)])
    found = waves_of(fleet, 2)
    assert (found.waves, [one.vm for one in found.blockers]) == ([["a", "c"]], ["gpu"])
    assert len(waves_of(fleet, 2, allow=["shutdown"]).waves) == 2


def test_every_wave_of_a_large_fleet_can_be_drained_in_the_whole_of_it():
    rng, names = random.Random(1), [f"h{number:02}" for number in range(48)]
    hosts = [host(name, zone=f"z{number % 3}") for number, name in enumerate(names)]
    vms = [
        vm(f"{one['name']}-{kind}", one["name"], rng.choice([4, 8, 16]), **rules)
        for number, one in enumerate(hosts)
        for kind, rules in enumerate([{}, {"zone": one["zone"]}, {"anti_affinity": [f"g{number % 2}"]}])
    ]
    waves = waves_of(site(hosts, vms), 3).waves
    assert (len(waves), sorted(name for wave in waves for name in wave)) == (16, names)
    assert [run(site(hosts, vms), drain(*wave)).plan.blockers for wave in waves] == [()] * 16


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_each_host_is_blocked_or_in_one_wave_that_can_be_drained(seed):
    case = random_case(seed)
    found = waves_of(case.fleet, 3, allow=case.allow, **case.policy)
    names = [name for wave in found.waves for name in wave] + list({blocker.host for blocker in found.blockers})

    assert set(names) == {one["name"] for one in case.fleet["hosts"]}
    assert sum(map(len, found.waves)) == len(set().union(*found.waves))
    for wave in found.waves:
        assert run(case.fleet, drain(*wave, allow=case.allow, owner="rolling"), **case.policy).plan.blockers == ()


@pytest.mark.parametrize("make_case", [random_case, rebuild_case])
@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_safe_in_an_excerpt_is_safe_in_the_whole_fleet(seed, make_case):
    case, rng = make_case(seed), random.Random(seed)
    fleet, policy = governed(case.fleet, **case.policy | {"max_unavailable": None})
    fleet = replace(fleet, hosts={name: replace(one, votes=0) for name, one in fleet.hosts.items()})
    goal = drain(*case.hosts, allow=case.allow, make_room=False)
    excerpt = Excerpts(Ledger(fleet, policy)).around(goal.hosts, rng.sample(list(fleet.hosts), 2))
    part, whole = decide(excerpt, policy, goal), decide(fleet, policy, goal)

    assert part.recovery.steps == whole.recovery.steps
    assert faults(whole.draft, part.draft.steps) == []


@pytest.mark.parametrize(
    ("stuck", "cure"),
    [
        (vm("x", "a", mobility="rebuild"), {"allow": "replace", "vms": [new("x")]}),
        (vm("x", "a", ha=True, mobility={"ha_tiers": [["a"], ["b"]]}), {"native_maintenance": True}),
        (vm("x", "a", 65), {"host_offers": [{"name": "big", "cpu": 16, "memory": "128G"}]}),
    ],
)
def test_waves_count_on_what_the_drains_will_be_given(tmp_path, stuck, cure):
    path = tmp_path / "fleet.json"
    path.write_text(json.dumps(site([host("a", 128), "b"], [stuck])))
    from_file = Site({"provider": "file", "fleet_file": str(path)})

    assert from_file.call("maintenance_waves", fails="blocked")["waves"] == [["b"]]
    assert from_file.call("maintenance_waves", **cure)["waves"] == [["a"], ["b"]]
