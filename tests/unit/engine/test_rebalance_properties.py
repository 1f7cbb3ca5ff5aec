"""What holds for every rebalance of seeded fleets, and how small ones compare with brute force."""

import random
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.analysis.violations import violations
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.rebalance.goal import Rebalance
from support.fleets import after, host, landed, run, site, vm
from support.random_fleets import growth_case, random_case, shuffled
from support.rehearsal import rehearse
from support.soak import rounds

pytestmark = pytest.mark.soak

GOALS = {
    "rules": Rebalance("rules"),
    "balance": Rebalance("balance"),
    "watermark": Rebalance("balance", watermark=Fraction(1, 2)),
    "pack": Rebalance("pack"),
}


def opted_in(seed):
    """A random case of any kind in which most VMs, or all, have `move: auto`."""
    case, dice = growth_case(seed) if seed % 8 == 1 else random_case(seed), random.Random(seed)
    for one in case.fleet["vms"]:
        one |= {"move": "auto"} if seed % 2 == 0 or dice.random() < 0.85 else {}
        one.pop("unfinished", None)
    return case


def pairs(fleet, kind, place):
    """For each group of a kind, how many pairs of its members are in one place."""
    found = Counter()
    for one, other in combinations(fleet.vms.values(), 2):
        ours, theirs = (getattr(each.rules, kind) or () for each in (one, other))
        shared = {ours} & {theirs} if isinstance(ours, str) else set(ours) & set(theirs)
        found.update(shared if place(fleet.hosts[one.host]) == place(fleet.hosts[other.host]) else ())
    return found


def assert_spread_is_kept(before, end):
    for kind, place in product(("control_plane", "spread_groups"), (lambda one: one.name, lambda one: one.zone)):
        assert pairs(end, kind, place) <= pairs(before, kind, place)


@pytest.mark.parametrize("name", GOALS)
def test_a_rebalance_is_safe_repeatable_and_leaves_nothing_for_a_second_one(name):
    moved = 0
    for seed in rounds(100 if name == "pack" else 48, 500):
        case = opted_in(seed)
        goal = replace(GOALS[name], allow=frozenset(case.allow))
        decision = run(case.fleet, goal, policy=case.policy)  # which the verifier has passed
        before, end, policy = decision.draft.fleet, after(decision), decision.draft.policy
        moved += rehearse(decision, random.Random(seed))

        assert run(shuffled(case.fleet, random.Random(seed)), goal, policy=case.policy).plan == decision.plan, seed
        assert all(before.vms[id].rules.move == "auto" for id in landed(decision)), seed
        assert pairs(end, "anti_affinity", lambda one: one.name) <= pairs(before, "anti_affinity", lambda one: one.name)
        if name != "rules":
            assert_spread_is_kept(before, end)
        if name == "pack":
            assert not end.vms_on(frozenset(step.source for step in decision.plan.steps)), seed
        # What a move does to measured memory and to slots is only estimated, so the next read may show more to do.
        if policy.memory_basis == "allocated" and all(one.slots is None for one in before.hosts.values()):
            assert run(end, goal, policy=case.policy).plan.steps == (), seed
    assert moved > 15


@pytest.mark.parametrize("name", GOALS)
def test_max_moves_holds_and_a_pack_still_empties_each_host_that_it_touches(name):
    reached = 0
    for seed in rounds(30, 400):
        case, most = opted_in(seed), 1 + seed % 3
        decision = run(case.fleet, replace(GOALS[name], max_moves=most), policy=case.policy)
        reached += len(decision.plan.steps) == most

        assert len(decision.plan.steps) <= most, seed
        if name == "pack":
            assert not after(decision).vms_on(frozenset(step.source for step in decision.plan.steps)), seed
    assert reached > 1


class Small:
    """A fleet so small that every arrangement can be tried. It shares no code with Berth."""

    def __init__(self, seed, rules):
        dice = random.Random(seed)
        self.hosts = {f"h{n}": (dice.choice([8, 12, 16]), dice.choice("xy")) for n in range(dice.randint(3, 4))}
        self.vms = [{"gib": dice.randint(1, 6), "move": "auto"} for _ in range(dice.randint(4, 6))]
        for one in self.vms:
            choices = {"move": "never", "anti_affinity": [dice.choice("ab")], "zone": dice.choice("xy")}
            chances = {"move": 0.1, "anti_affinity": 0.4, "zone": 0.15 * rules, "control_plane": 0.35 * rules}
            one |= {key: choices.get(key, "k") for key, chance in chances.items() if dice.random() < chance}
        self.start = tuple(dice.choice(list(self.hosts)) for _ in self.vms)

    def file(self):
        hosts = [host(name, gib, zone=zone) for name, (gib, zone) in self.hosts.items()]
        return site(
            hosts, [vm(f"v{n}", on, **one) for n, (one, on) in enumerate(zip(self.vms, self.start, strict=True))]
        )

    def guests(self, state, name):
        return [one for one, on in zip(self.vms, state, strict=True) if on == name]

    def is_overfull(self, state, name, share=1):
        return sum(one["gib"] for one in self.guests(state, name)) > self.hosts[name][0] * share

    def admits(self, state, place, share=1):
        one, name = self.vms[place], state[place]
        rivals = [
            other for other in self.guests(state, name) if other.get("anti_affinity") == one.get("anti_affinity", 0)
        ]
        zone = self.hosts[name][1]
        return one.get("zone", zone) == zone and len(rivals) < 2 and not self.is_overfull(state, name, share)

    def is_sound(self, state):
        members = [on for one, on in zip(self.vms, state, strict=True) if "control_plane" in one]
        in_zone = [sum(self.hosts[on][1] == zone for on in members) for _, zone in self.hosts.values()]
        spread = len(set(members)) == len(members) and max(in_zone) - min(in_zone) < 2
        return spread and all(self.admits(state, place) for place in range(len(state)))

    def fewest_moves(self, is_goal, may_move):
        seen, level, count = {self.start}, [self.start], 0
        while level and not any(map(is_goal, level)):
            steps = product(level, (n for n, one in enumerate(self.vms) if one["move"] == "auto"), self.hosts)
            tried = ((state, (*state[:n], name, *state[n + 1 :]), n) for state, n, name in steps)
            level = list({new for old, new, n in tried if new not in seen and may_move(old, new, n)})
            seen.update(level)
            count += 1
        return count if level else None

    def end(self, decision):
        return tuple(landed(decision).get(f"v{n}", on) for n, on in enumerate(self.start))


def test_rules_are_repaired_whenever_they_can_be_and_with_the_fewest_moves():
    lengths = Counter()
    for seed in rounds(120, 1000):
        small = Small(seed, rules=True)
        fewest = small.fewest_moves(small.is_sound, lambda _, new, n, small=small: small.admits(new, n))
        if fewest is not None:
            decision = run(small.file(), GOALS["rules"])
            lengths[fewest] += 1

            assert (small.is_sound(small.end(decision)), len(decision.plan.steps)) == (True, fewest), seed
            assert violations(after(decision), decision.draft.policy) == []
    assert min(lengths[1], lengths[2], lengths[3]) > 0


def test_a_watermark_is_reached_whenever_it_can_be_and_with_the_fewest_moves():
    share, lengths = Fraction(3, 4), Counter()
    for seed in rounds(150, 1000):
        small = Small(seed, rules=False)
        fewest = small.fewest_moves(
            lambda state, small=small: not any(small.is_overfull(state, name, share) for name in small.hosts),
            lambda old, new, n, small=small: small.is_overfull(old, old[n], share) and small.admits(new, n, share),
        )
        if fewest is not None:
            decision = run(small.file(), Rebalance(watermark=share))
            lengths[fewest] += 1

            assert not any(small.is_overfull(small.end(decision), name, share) for name in small.hosts), seed
            assert len(decision.plan.steps) == fewest, seed
    assert min(lengths[1], lengths[2]) > 0


def test_a_pack_leaves_as_few_hosts_in_use_as_any_arrangement_that_moves_only_what_it_must():
    saved = 0
    for seed in rounds(60, 400):
        small = Small(seed, rules=False)
        choices = [
            small.hosts if one["move"] == "auto" else [on] for one, on in zip(small.vms, small.start, strict=True)
        ]
        fewest = min(
            len(set(state))
            for state in product(*choices)
            if all(on == state[n] or (on not in state and small.admits(state, n)) for n, on in enumerate(small.start))
        )
        saved += len(set(small.start)) - fewest

        assert len(set(small.end(run(small.file(), GOALS["pack"])))) == fewest, seed
    assert saved > 20
