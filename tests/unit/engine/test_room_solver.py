"""The search that makes room for a drain, against hand-made cases and brute force."""

import random
from heapq import heappop, heappush
from itertools import product

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.search.making_room import solver
from ansible_collections.berth.placement.plugins.module_utils._engine.search.making_room.solver import (
    GroupShortage,
    ItemShortage,
    Outcome,
    ResourceShortage,
    make_room,
    shortage,
)
from ansible_collections.berth.placement.plugins.module_utils._engine.search.problem import Item, Problem, Resident


def item(size, hosts, groups=(), vms=1):
    """An item with one resource. `hosts` has an x for each host that it may use."""
    return Item([(size,)], bytes(mark == "x" for mark in hosts), groups, vms, size)


def resident(size, host, hosts, frees=None, **keys):
    return Resident(item(size, hosts, **keys), host, (size if frees is None else frees,))


def problem_of(free, items, residents=(), barred=None):
    barred = [frozenset(groups) for groups in barred or [()] * len(free)]
    return Problem([(amount,) for amount in free], [0] * len(free), barred, items, residents)


class World:
    """The rules of a move, written plainly."""

    def __init__(self, problem):
        self.problem = problem
        self.free = [list(free) for free in problem.free]
        self.groups = [list(groups) for groups in problem.barred]
        self.hosts = [one.host for one in problem.residents]
        for one in problem.residents:
            self.groups[one.host] += one.item.groups

    def arrive(self, newcomer, host):
        needs = newcomer.needs[self.problem.kinds[host]]
        fits = all(need == 0 or need <= free for need, free in zip(needs, self.free[host], strict=True))
        alone = set(newcomer.groups).isdisjoint(self.groups[host])
        self.free[host] = [free - need for need, free in zip(needs, self.free[host], strict=True)]
        self.groups[host] += newcomer.groups
        return fits and alone and newcomer.allowed[host]

    def leave(self, index):
        one, host = self.problem.residents[index], self.hosts[index]
        frees = one.frees if host == one.host else one.item.needs[self.problem.kinds[host]]
        self.free[host] = [free + freed for free, freed in zip(self.free[host], frees, strict=True)]
        for group in one.item.groups:
            self.groups[host].remove(group)

    def move(self, index, host):
        allowed = host != self.hosts[index] and self.arrive(self.problem.residents[index].item, host)
        self.leave(index)
        self.hosts[index] = host
        return allowed


def replays(problem, moves, hosts):
    world = World(problem)
    return all(world.move(*move) for move in moves) and all(map(world.arrive, problem.items, hosts))


def cost(problem, moves):
    movers = [problem.residents[index].item for index, _ in moves]
    return sum(one.vms for one in movers), sum(one.memory for one in movers)


def least_cost(problem):
    """The cost of the best plan, from every sequence of moves in order of cost; None if there is no plan."""
    hosts = range(len(problem.free))
    queue, seen = [((0, 0), [])], set()
    while queue:
        spent, moves = heappop(queue)
        world = World(problem)
        if not all(world.move(*move) for move in moves) or tuple(world.hosts) in seen:
            continue
        seen.add(tuple(world.hosts))
        if any(replays(problem, moves, targets) for targets in product(hosts, repeat=len(problem.items))):
            return spent
        for move in product(range(len(problem.residents)), hosts):
            heappush(queue, (cost(problem, [*moves, move]), [*moves, move]))
    return None


def has_arrangement(problem):
    """Whether the VMs could end somewhere, if the order of the moves were no concern."""
    everyone = [one.item for one in problem.residents] + list(problem.items)
    for targets in product(range(len(problem.free)), repeat=len(everyone)):
        world = World(problem)
        stays = {index for index, one in enumerate(problem.residents) if targets[index] == one.host}
        for index in set(range(len(problem.residents))) - stays:
            world.leave(index)
        if all(index in stays or world.arrive(everyone[index], host) for index, host in enumerate(targets)):
            return True
    return False


def tiny_problem(seed, awkward):
    """An awkward one has two kinds of host, overfull hosts, and residents that free less than they need."""
    dice = random.Random(seed)
    kinds = [dice.randrange(1 + awkward) for _ in range(3)]

    def some_item(largest):
        needs = [(dice.randint(1, largest), dice.randint(0, 2)) for _ in range(1 + awkward)]
        groups = tuple(group for group in range(2) if dice.random() < 0.2)
        return Item(needs, bytes(dice.random() < 0.9 for _ in kinds), groups, dice.choice([1, 1, 2]), needs[0][0])

    def some_resident():
        one, host = some_item(5), dice.randrange(3)
        kept = awkward and dice.random() < 0.3
        return Resident(one, host, tuple(max(0, need - kept) for need in one.needs[kinds[host]]))

    free = [(dice.randint(1 - 2 * awkward, 6), dice.randint(-awkward, 4)) for _ in kinds]
    barred = [frozenset(group for group in range(2) if dice.random() < 0.1) for _ in kinds]
    items = [some_item(7) for _ in range(dice.randint(1, 2))]
    return Problem(free, kinds, barred, items, [some_resident() for _ in range(4)])


def planted_problem(seed, hosts):
    """Hosts that each lack room for any of the large items, though each move of a small resident to a gap helps."""
    dice = random.Random(seed)
    anywhere = "x" * hosts
    residents = [
        resident(size, host, anywhere, groups=(dice.randrange(hosts),) if dice.random() < 0.2 else ())
        for host in range(hosts)
        for size in (40, 30, 20, 10, dice.randint(1, 9))
    ]
    return problem_of([10] * hosts, [item(20, anywhere) for _ in range(hosts // 4)], residents)


@pytest.fixture(params=["both searches", "without the tree"])
def searches(request, monkeypatch):
    """Tiny problems never reach the walk unless the tree's first look is taken away."""
    if request.param == "without the tree":
        monkeypatch.setattr(solver, "GLANCE", 0)


def test_no_items_need_no_moves():
    assert make_room(problem_of([], [])) == Outcome([], [])


def test_a_better_assignment_spares_every_move():
    problem = problem_of([7, 6], [item(size, "xx") for size in (5, 3, 3, 2)], [resident(1, 0, "xx")])

    assert make_room(problem) == Outcome([0, 1, 1, 0], [])


@pytest.mark.usefixtures("searches")
def test_fewer_vms_come_before_less_memory():
    residents = [resident(4, 0, "xx", vms=2), resident(6, 0, "xx"), resident(5, 0, "xx")]

    assert make_room(problem_of([4, 6], [item(8, "x.")], residents), 0.2) == Outcome([0], [(2, 1)])


@pytest.mark.usefixtures("searches")
def test_a_chain_runs_from_its_far_end():
    residents = [resident(4, 0, "xx.."), resident(4, 1, ".xx."), resident(4, 2, "..xx")]

    assert make_room(problem_of([0, 0, 0, 4], [item(4, "x...")], residents), 0.2).moves == [(2, 3), (1, 2), (0, 1)]


@pytest.mark.usefixtures("searches")
def test_a_swap_goes_by_way_of_a_third_host():
    residents = [resident(5, 0, "xx."), resident(3, 1, "xxx")]
    problem = problem_of([2, 2, 3], [item(4, "x.."), item(3, "..x")], residents)

    assert make_room(problem, 0.2) == Outcome([0, 2], [(1, 2), (0, 1), (1, 0)])


def test_a_swap_with_no_third_host_is_not_found_but_not_called_impossible():
    problem = problem_of([2, 2], [item(4, "x.")], [resident(5, 0, "xx"), resident(3, 1, "xx")])

    assert make_room(problem, 0.05) == Outcome(None, [], impossible=False)


def test_a_stopover_is_not_trusted_to_give_back_what_the_vm_does_not_free_at_home():
    residents = [resident(5, 0, "xx."), resident(3, 1, "xxx", frees=2)]

    assert make_room(problem_of([2, 3, 3], [item(4, "x.."), item(3, "..x")], residents), 0.05).hosts is None


@pytest.mark.usefixtures("searches")
def test_a_member_of_the_group_makes_way():
    problem = problem_of([9, 9], [item(1, "x.", groups=(7,))], [resident(1, 0, "xx", groups=(7,))])

    assert make_room(problem, 0.2) == Outcome([0], [(0, 1)])


def test_what_is_already_broken_blocks_nothing_else():
    residents = [resident(1, 1, "xx", groups=(7,)), resident(1, 1, "xx", groups=(7,))]

    assert make_room(problem_of([-5, 4], [item(4, "xx")], residents)) == Outcome([1], [])


def test_room_in_scraps_is_proved_useless_by_the_search():
    problem = problem_of([3, 3], [item(4, "xx")], [resident(4, 0, "xx"), resident(4, 1, "xx")])

    assert shortage(problem) is None
    assert make_room(problem).impossible


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (problem_of([4, 3, -2, 9], [item(4, "xxx.")] * 2), ResourceShortage(0, 8, 7)),
        (problem_of([4, 5], [item(1, "xx"), item(7, "xx")], [resident(2, 0, "xx")]), ItemShortage(1, 0, 7, 6)),
        (problem_of([4], [item(1, ".")]), ItemShortage(0, 0, 1, 0)),
        (
            problem_of([9] * 3, [item(1, "xxx", (7,))] * 2, [resident(1, 0, "xxx", groups=(7,))], [(), (), (7,)]),
            GroupShortage(7, 3, 2),
        ),
    ],
)
def test_a_shortage_has_its_figures(problem, expected):
    assert shortage(problem) == expected
    assert make_room(problem) == Outcome(None, [], impossible=True)


def test_plans_for_tiny_problems_nearly_always_cost_the_least():
    """The search never moves a VM only so that others can pass each other, which a few of these call for."""
    beaten = []
    for seed in range(200):
        problem = tiny_problem(seed, awkward=False)
        outcome = make_room(problem, 0.02)

        assert outcome.hosts is None or replays(problem, outcome.moves, outcome.hosts), seed
        if (None if outcome.hosts is None else cost(problem, outcome.moves)) != least_cost(problem):
            beaten.append(seed)

    assert len(beaten) <= 2, beaten


@pytest.mark.usefixtures("searches")
def test_plans_replay_and_proofs_never_lie():
    for seed in range(100):
        problem = tiny_problem(seed, awkward=True)
        outcome = make_room(problem, 0.003)

        if outcome.hosts is not None:
            assert replays(problem, outcome.moves, outcome.hosts), seed
        elif outcome.impossible:
            assert not has_arrangement(problem), seed


@pytest.mark.parametrize("hosts", [12, 120])
def test_larger_problems_get_the_fewest_moves_and_the_same_ones_each_time(hosts):
    problem = planted_problem(1, hosts)
    outcome = make_room(problem, 0.1)

    assert replays(problem, outcome.moves, outcome.hosts)
    assert len(outcome.moves) == len(problem.items)
    assert outcome == make_room(planted_problem(1, hosts), 0.1)


def test_a_large_fleet_is_searched_beyond_its_roomiest_hosts():
    anywhere = "x" * 200
    problem = problem_of([5] * 199 + [0], [item(10, anywhere)], [resident(5, 199, anywhere)] * 2)
    outcome = make_room(problem, 0.1)

    assert outcome.hosts == [199]
    assert replays(problem, outcome.moves, outcome.hosts)
