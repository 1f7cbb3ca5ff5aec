"""The packing searches, held against brute force and against packings that are known to exist."""

import random
from collections import Counter
from itertools import product

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.search.packing import solver
from ansible_collections.berth.placement.plugins.module_utils._engine.search.packing.bounds import (
    least_hosts,
    least_left_out,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.search.packing.model import Model
from ansible_collections.berth.placement.plugins.module_utils._engine.search.packing.shelf import Shelf, places
from ansible_collections.berth.placement.plugins.module_utils._engine.search.packing.solver import fewest_hosts, fit_all
from ansible_collections.berth.placement.plugins.module_utils._engine.search.problem import Item, Problem


def plain(free, sizes):
    """A problem without rules."""
    everywhere = bytes([1] * len(free))
    return Problem(free, [0] * len(free), [frozenset()] * len(free), [Item([size], everywhere) for size in sizes])


def tangled(rng, hosts, items):
    """A problem with every kind of rule, and with equal hosts and equal items."""
    rooms = [(rng.randint(4, 14), rng.choice([-2, 6, 9, 12, 12])) for _ in range(3)]
    choices = [
        Item(
            needs=[(rng.randint(1, 7), rng.randint(0, 6)) for _ in range(2)],
            allowed=bytes(rng.random() < 0.9 for _ in range(hosts)),
            groups=tuple(group for group in range(3) if rng.random() < 0.15),
            vms=rng.choice([1, 1, 1, 2, 3]),
        )
        for _ in range(items)
    ]
    return Problem(
        free=rng.choices(rooms, k=hosts),
        kinds=rng.choices([0, 0, 1], k=hosts),
        barred=[frozenset(group for group in range(3) if rng.random() < 0.1) for _ in range(hosts)],
        items=rng.choices(choices, k=items),
    )


def cut_up(rng, hosts, pieces, room=100):
    """Sizes that fill so many hosts to the brim, in two resources."""

    def cuts():
        marks = sorted(rng.sample(range(1, room), pieces - 1))
        return [end - begin for begin, end in zip([0, *marks], [*marks, room], strict=True)]

    sizes = [size for _ in range(hosts) for size in zip(cuts(), cuts(), strict=True)]
    return rng.sample(sizes, len(sizes))


def holds(problem, host, items):
    needs = [item.needs[problem.kinds[host]] for item in items]
    groups = Counter([*problem.barred[host], *(group for item in items for group in item.groups)])
    return (
        all(item.allowed[host] for item in items)
        and all(sum(need[place] for need in needs) <= max(0, free) for place, free in enumerate(problem.free[host]))
        and all(count == 1 for count in groups.values())
    )


def valid(problem, assignment):
    pairs = list(zip(problem.items, assignment, strict=True))
    return all(
        holds(problem, host, [item for item, where in pairs if where == host]) for host in set(assignment) - {None}
    )


def placed(problem, assignment):
    return sum(item.vms for item, host in zip(problem.items, assignment, strict=True) if host is not None)


def used(assignment, optional):
    return len(set(assignment) & set(optional))


def every_packing(problem, choices):
    packings = [[]]
    for count in range(1, len(problem.items) + 1):
        part = Problem(problem.free, problem.kinds, problem.barred, problem.items[:count])
        packings = [[*head, host] for head, host in product(packings, choices) if valid(part, [*head, host])]
    return packings


def scattered(rng, problem):
    """A poor start: each item on any host that has room."""
    tenants = {host: [] for host in range(len(problem.free))}
    start = []
    for item in problem.items:
        hosts = rng.sample(list(tenants), len(tenants))
        start.append(next((host for host in hosts if holds(problem, host, [*tenants[host], item])), None))
        tenants.get(start[-1], []).append(item)
    return start


@pytest.mark.parametrize("seed", range(80))
def test_tiny_batches_place_as_many_vms_as_brute_force(seed):
    rng = random.Random(seed)
    problem = tangled(rng, hosts=3, items=rng.randint(1, 6))
    packings = every_packing(problem, [None, 0, 1, 2])

    found = fit_all(problem, rng.choice(packings))

    assert valid(problem, found)
    assert placed(problem, found) == max(placed(problem, other) for other in packings)
    fewest_gaps = min(other.count(None) for other in packings)
    model = Model(problem)
    assert least_left_out(model, model.items, range(3)) <= fewest_gaps


@pytest.mark.parametrize("seed", range(80))
def test_tiny_batches_use_as_few_hosts_as_brute_force(seed):
    rng = random.Random(seed)
    packings = []
    while not packings:
        problem = tangled(rng, hosts=4, items=rng.randint(2, 5))
        packings = every_packing(problem, range(4))
    optional = rng.sample(range(4), rng.randint(2, 4))
    start = max(packings, key=lambda other: used(other, optional))
    fewest = min(used(other, optional) for other in packings)

    found = fewest_hosts(problem, start, optional)

    assert valid(problem, found)
    assert used(found, optional) == fewest
    assert found == start or fewest < used(start, optional)
    assert least_hosts(Model(problem), sorted({0, 1, 2, 3} - set(optional)), optional) <= fewest


@pytest.mark.parametrize("seed", range(20))
def test_a_dozen_items_that_fill_their_hosts_to_the_brim_all_fit(seed):
    problem = plain([(100, 100)] * 4, cut_up(random.Random(seed), hosts=4, pieces=3))

    found = fit_all(problem, [None] * 12)

    assert None not in found
    assert valid(problem, found)


@pytest.mark.parametrize("seed", range(8))
def test_larger_batches_keep_the_rules_never_get_worse_and_repeat_exactly(seed):
    rng = random.Random(seed)
    problem = tangled(rng, hosts=rng.choice([25, 60]), items=60)
    start = scattered(rng, problem)

    found = fit_all(problem, start, effort=0.05)

    assert valid(problem, found)
    assert placed(problem, found) >= placed(problem, start)
    assert found == fit_all(problem, start, effort=0.05)

    items = [item for item, host in zip(problem.items, start, strict=True) if host is not None]
    problem = Problem(problem.free, problem.kinds, problem.barred, items)
    start, optional = [host for host in start if host is not None], range(5, len(problem.free))

    found = fewest_hosts(problem, start, optional, effort=0.05)

    assert valid(problem, found)
    assert used(found, optional) <= used(start, optional)
    assert found == fewest_hosts(problem, start, optional, effort=0.05)


@pytest.mark.parametrize("refill", [0, 1], ids=["local search", "refill"])
def test_each_heuristic_packs_tightly_on_its_own(monkeypatch, refill):
    monkeypatch.setattr(solver, "_exact_share", lambda items: 0)
    monkeypatch.setattr(solver, "_refill_share", lambda items: refill)
    sizes = cut_up(random.Random(1), hosts=20, pieces=4)

    assert len(set(fewest_hosts(plain([(100, 100)] * 80, sizes), range(80), range(80), effort=0.1))) <= 21
    assert None not in fit_all(plain([(100, 100)] * 21, sizes), [None] * 80, effort=0.1)


def test_a_few_large_hosts_replace_many_small_ones():
    problem = plain([(4, 4)] * 300 + [(200, 200)] * 4, [(4, 3)] * 150)

    assert len(set(fewest_hosts(problem, range(150), range(304)))) == 3


def test_a_start_that_cannot_be_improved_is_kept():
    problem = plain([(10,)] * 3, [(6,), (6,), (6,), (6,), (11,)])

    assert fit_all(problem, [2, None, 0, 1, None]) == [2, None, 0, 1, None]


def test_items_stay_where_they_are_if_the_rest_fits_around_them():
    assert fit_all(plain([(10,)] * 2, [(3,), (6,), (7,)]), [1, 0, None]) == [1, 0, 1]


def test_nothing_to_pack_and_nowhere_to_pack_it():
    assert fit_all(plain([(1,)], []), []) == []
    assert fit_all(plain([], [(1,)]), [None]) == [None]
    assert fit_all(plain([(0,)], [(1,), (0,)]), [None, None]) == [None, 0]
    assert fewest_hosts(plain([(1,)], []), [], [0]) == []
    assert fewest_hosts(plain([(1,)] * 2, [(0,), (0,)]), [0, 1], [0, 1]) in ([0, 0], [1, 1])


@pytest.mark.parametrize("seed", range(10))
def test_the_shelf_agrees_with_a_plain_scan(seed):
    problem = tangled(random.Random(seed), hosts=5, items=20)
    model = Model(problem)
    shelf = Shelf(model, range(20))

    for host, kind in enumerate(problem.kinds):
        welcome = shelf.welcome(host)
        assert set(places(welcome)) == {place for place in range(20) if holds(problem, host, [problem.items[place]])}
        for first in places(welcome):
            joiners, _ = shelf.beside(first, welcome, model.rooms[host], kind)
            pairs = {place: [problem.items[first], problem.items[place]] for place in range(20) if place != first}
            assert set(places(joiners)) == {place for place, pair in pairs.items() if holds(problem, host, pair)}
