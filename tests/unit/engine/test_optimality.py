"""The planners, held against brute force on tiny fleets. BERTH_TEST_SEEDS=5000 searches further."""

import os
import random
from collections import Counter
from itertools import count, product

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.effects import fleet_after
from support.fleets import after, at_risk, drain, host, landed, new, place, room_for, run, site, vm, waves_of
from support.rehearsal import rehearse

SEEDS = range(int(os.environ.get("BERTH_TEST_SEEDS", "60")))


def gib(entry):
    return int(entry["memory"].removesuffix("G"))


def holds(one, vms):
    groups = [group for entry in vms for group in entry.get("anti_affinity", ())]
    fits = sum(map(gib, vms)) <= gib(one) and sum(entry["cpu"] for entry in vms) <= one["cpu"]
    return fits and len(groups) == len(set(groups)) and all(one["name"] not in e.get("not_hosts", ()) for e in vms)


def packings(hosts, vms, staying=()):
    """Every way to add the VMs to those that stay, as a list of all of them with their hosts."""
    if not vms:
        yield list(staying)
        return
    for one in hosts:
        if holds(one, [vms[0], *(entry for entry in staying if entry["host"] == one["name"])]):
            yield from packings(hosts, vms[1:], [*staying, vms[0] | {"host": one["name"]}])


def can_pack(hosts, vms, staying=()):
    return next(packings(hosts, vms, staying), None) is not None


def some_vm(rng, name, names):
    rules = rng.choice([{}, {}, {}, {}, {"anti_affinity": ["apart"]}, {"not_hosts": [rng.choice(names)]}])
    return new(name, rng.randint(2, 7), cpu=rng.choice([1, 1, 3, 6]), **rules)


def filled(rng, names, spare):
    """Hosts with one to three VMs each, and up to this many GiB free."""
    hosts, vms = [], []
    for name in names:
        guests = [some_vm(rng, f"{name}{number}", names) | {"host": name} for number in range(rng.randint(1, 3))]
        while not holds(host(name), guests):
            guests = guests[:-1] or [vm(f"{name}0", name)]
        hosts.append(host(name, sum(map(gib, guests)) + rng.randint(1, spare)))
        vms += guests
    return hosts, vms


def split(hosts, vms, names):
    """The other hosts, the VMs on the named ones, and the other VMs."""
    leaving = [entry for entry in vms if entry["host"] in names]
    return [one for one in hosts if one["name"] not in names], leaving, [one for one in vms if one not in leaving]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_batch_that_can_fit_does_fit(seed):
    rng = random.Random(seed)
    vms = [some_vm(rng, f"n{number}", "abc") for number in range(7)]
    hosts = [host(name, sum(map(gib, vms)) // 3 + rng.randint(0, 2)) for name in "abc"]
    decision = run(site(hosts), place(*vms), strategy=rng.choice(["spread", "pack", "fewest_vms"]))
    assert (not decision.plan.blockers) == can_pack(hosts, vms)


@pytest.mark.parametrize("seed", SEEDS)
def test_pack_uses_the_fewest_hosts(seed):
    rng = random.Random(seed)
    vms = [some_vm(rng, f"n{number}", "abcde") for number in range(7)]
    hosts = [host(name, rng.choice([10, 12, 16])) for name in "abcde"]
    subsets = ([one for one, on in zip(hosts, used, strict=True) if on] for used in product((0, 1), repeat=5))
    fewest = next((len(some) for some in sorted(subsets, key=len) if can_pack(some, vms)), None)
    decision = run(site(hosts), place(*vms), strategy="pack")
    assert (None if decision.plan.blockers else len(set(landed(decision).values()))) == fewest


@pytest.mark.parametrize("seed", SEEDS)
def test_tightening_costs_no_group_its_spread(seed, monkeypatch):
    rng = random.Random(seed)
    groups = [{}, {}, {}, {"control_plane": "k"}, {"spread_groups": ["s"]}]
    vms = [new(f"n{number}", rng.randint(2, 7), **rng.choice(groups)) for number in range(14)]
    fleet = site([host(name, 14, zone=rng.choice("xy")) for name in "abcdefgh"])

    def crowding():
        end = after(run(fleet, place(*vms), strategy="pack"))
        members = [(one.rules.control_plane, one.rules.spread_groups, one.host) for one in end.vms.values()]
        members = [member for member in members if any(member[:2])]
        zones = Counter((*group, end.hosts[name].zone) for *group, name in members)
        return zones, Counter(member[:2] for member in set(members))

    zones, hosts = crowding()
    monkeypatch.setattr(
        "ansible_collections.berth.placement.plugins.module_utils._engine.search.consolidate.fewest_hosts",
        lambda problem, start, *_: start,
    )
    plain_zones, plain_hosts = crowding()
    assert (zones, hosts >= plain_hosts) == (plain_zones, True)


def fewest_extra_moves(hosts, leaving, others):
    """A breadth-first search over single moves, each of which must fit while the VM is on both hosts."""
    frontier = {tuple(entry["host"] for entry in others)}
    seen = set(frontier)
    for moves in count():
        layouts = {state: [e | {"host": on} for e, on in zip(others, state, strict=True)] for state in frontier}
        if not layouts or any(can_pack(hosts, leaving, layout) for layout in layouts.values()):
            return moves if layouts else None
        frontier = {
            (*state[:place], one["name"], *state[place + 1 :])
            for state, layout in layouts.items()
            for place, entry in enumerate(layout)
            for one in hosts
            if "move" not in entry and holds(one, [entry, *(e for e in layout if e["host"] == one["name"])])
        } - seen
        seen |= frontier
    raise AssertionError


def tight_drain(seed):
    rng = random.Random(seed)
    hosts, vms = filled(rng, "abcd", 5)
    return hosts, [entry | ({"move": "never"} if entry["host"] != "a" and rng.random() < 0.1 else {}) for entry in vms]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_drain_makes_the_fewest_extra_moves_and_proves_only_what_is_true(seed):
    hosts, vms = tight_drain(seed)
    fewest = fewest_extra_moves(*split(hosts, vms, "a"))
    decision = run(site(hosts, vms), drain("a"))
    rehearse(decision, random.Random(seed))

    extra = sum(step.reason == "make_room" for step in decision.plan.steps)
    if decision.plan.blockers:
        assert fewest is None or fewest > 4  # the search may miss so long a chain, and must then claim no proof
    else:
        assert extra == fewest
    for blocker in decision.plan.blockers:
        unpinned = [{key: value for key, value in entry.items() if key != "move"} for entry in vms]
        assert not blocker.impossible or fewest_extra_moves(*split(hosts, unpinned, "a")) is None
        assert bool(blocker.impossible) == ("Proved impossible: " in blocker.message)
    for cut in range(0 if decision.plan.blockers else len(decision.to_run) + 1):
        halfway = fleet_after(decision.draft, decision.to_run[:cut])
        rest = run(halfway, drain("a"), Saved(decision.plan)).to_run
        assert [step.id for step in rest] == [step.id for step in decision.to_run[cut:]]


def test_the_tiny_drains_are_easy_tight_and_impossible():
    assert {0, 1, 2, None} <= {fewest_extra_moves(*split(*tight_drain(seed), "a")) for seed in range(60)}


def unabsorbed(hosts, vms):
    return {one["name"] for one in hosts if not can_pack(*split(hosts, vms, [one["name"]]))}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_host_is_at_risk_just_when_its_vms_fit_nowhere(seed):
    hosts, vms = filled(random.Random(seed), "abcd", 9)
    assert set(at_risk(site(hosts, vms))) == unabsorbed(hosts, vms)


@pytest.mark.parametrize("seed", SEEDS)
def test_keep_failover_refuses_a_vm_only_when_every_host_would_break_it(seed):
    rng = random.Random(seed)
    hosts, vms = filled(rng, "abcd", 12)
    entry, lost = some_vm(rng, "n", "abcd"), {name for names in at_risk(site(hosts, vms)).values() for name in names}

    def protects_the_rest(layout):
        parts = (split(hosts, layout, [one["name"]]) for one in hosts)
        return all(can_pack(left, [vm for vm in going if vm["name"] not in lost], rest) for left, going, rest in parts)

    safe = {layout[-1]["host"] for layout in packings(hosts, [entry], vms) if protects_the_rest(layout)}
    policy = {"keep_failover": True, "strategy": rng.choice(["spread", "pack"])}
    decision = run(site(hosts, vms), place(entry), **policy)
    assert landed(decision).get("n") in (safe or {None})
    assert run(site(hosts, vms), place(entry), Saved(decision.plan), **policy).plan == decision.plan


@pytest.mark.parametrize("seed", SEEDS)
def test_headroom_is_the_largest_batch_that_fits(seed):
    rng = random.Random(seed)
    hosts, vms = filled(rng, "abc", 9)
    entry = some_vm(rng, "n", "abc")
    most = room_for(site(hosts, vms), entry)
    assert (can_pack(hosts, [entry] * most, vms), can_pack(hosts, [entry] * (most + 1), vms)) == (True, False)


@pytest.mark.parametrize("seed", SEEDS)
def test_headroom_under_keep_failover_is_what_can_be_placed(seed):
    rng = random.Random(seed)
    hosts, vms = filled(rng, "abc", 14)
    entry = new("n", rng.randint(3, 6))
    most = room_for(site(hosts, vms), entry, keep_failover=True)

    def refused(number):
        return bool(
            number and run(site(hosts, vms), place(entry | {"count": number}), keep_failover=True).plan.blockers
        )

    assert (refused(most), refused(most + 1)) == (False, True)


def partitions(names):
    if not names:
        yield []
        return
    for rest in partitions(names[1:]):
        yield [[names[0]], *rest]
        yield from ([*rest[:at], [names[0], *wave], *rest[at + 1 :]] for at, wave in enumerate(rest))


@pytest.mark.parametrize("seed", SEEDS)
def test_waves_are_the_fewest(seed):
    rng = random.Random(seed)
    hosts, vms = filled(rng, "abcde", rng.choice([10, 20, 30]))
    max_hosts, limit, votes = rng.randint(2, 4), rng.choice([None, None, 2, 3]), rng.choice([0, 0, 1])
    hosts = [one | {"votes": votes} for one in hosts]

    def possible(wave):
        return len(wave) <= min(max_hosts, limit or 5, 2 if votes else 5) and can_pack(*split(hosts, vms, wave))

    found = waves_of(site(hosts, vms), max_hosts, make_room=False, max_unavailable=limit)
    names = [name for name in "abcde" if possible([name])]
    assert sorted(name for wave in found.waves for name in wave) == names
    assert {blocker.host for blocker in found.blockers} == set("abcde") - set(names)
    assert all(map(possible, found.waves))
    assert len(found.waves) == min(len(waves) for waves in partitions(names) if all(map(possible, waves)))
