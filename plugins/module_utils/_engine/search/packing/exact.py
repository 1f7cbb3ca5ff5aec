"""The complete search for small problems: give the largest item a host, fill that host in every way, and repeat."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import sub

from ..problem import Vector
from .model import Assignment, Budget, Model
from .shelf import Shelf, places, sets


class OutOfWork(Exception):
    """The budget ended before the search did, so nothing is proved."""


@dataclass(slots=True)
class Twins:
    """Hosts that the items cannot tell apart. Only the first unused one is ever tried."""

    hosts: list[int]
    welcome: int
    cost: int  # 1 if they are optional
    used: int = 0


class Exact:
    """Answers whether a packing exists within given limits. Dead ends are remembered from one question to the next."""

    def __init__(self, model: Model, fixed: Sequence[int], optional: Sequence[int], budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self._shelf = Shelf(model, sorted(range(len(model.items)), key=lambda item: model.items[item].size))
        self._equals = sets((shape, place) for place, shape in enumerate(self._shelf.shapes))
        self._twins = [*self._find_twins(fixed, cost=0), *self._find_twins(optional, cost=1)]
        self._fixed_room = model.total(model.free[host] for host in fixed)
        self._best_rooms = self._sums_of_largest([model.free[host] for host in optional])
        self._worst_needs = self._sums_of_largest([shape.least for shape in model.items])
        self._dead_ends: set[tuple[int, ...]] = set()
        self._assignment: Assignment = []

    def solve(self, hosts: int = 0, left_out: int = 0) -> Assignment | None:
        """A packing with at most so many optional hosts and VMs left out, or None if there is none."""
        self._assignment = [None] * len(self._model.items)
        return self._assignment if self._place(self._shelf.everything, self._fixed_room, hosts, left_out) else None

    def _place(self, left: int, fixed_room: Vector, hosts: int, left_out: int) -> bool:
        """Whether the items that are left fit. If they do, their hosts are noted on the way back."""
        if not left:
            return True
        self._spend(5 + left.bit_count() * 0.4 + len(self._twins) * 0.15)
        state = (left, hosts, left_out, *[twins.used for twins in self._twins])
        if state in self._dead_ends:
            return False
        self._dead_ends.add(state)
        slack = self._slack(left, fixed_room, hosts, left_out)
        if min(slack) < 0:
            return False
        largest = left.bit_length() - 1
        waste = self._model.pack(map(min, slack, self._model.largest)) | self._model.guard
        for twins in self._twins:
            usable = twins.welcome >> largest & 1 and twins.used < len(twins.hosts) and twins.cost <= hosts
            if usable and self._use(twins, waste, left, fixed_room, hosts - twins.cost, left_out):
                return True
        vms = self._shelf.shapes[largest].vms
        return vms <= left_out and self._place(left ^ 1 << largest, fixed_room, hosts, left_out - vms)

    def _use(self, twins: Twins, waste: int, left: int, fixed_room: Vector, hosts: int, left_out: int) -> bool:
        """Whether all goes well with the largest item that is left on the next of these hosts."""
        model, host, largest = self._model, twins.hosts[twins.used], left.bit_length() - 1
        if not twins.cost:
            fixed_room = tuple(map(sub, fixed_room, model.free[host]))
        joiners, room = self._shelf.beside(largest, left & twins.welcome, model.rooms[host], model.kinds[host])
        twins.used += 1
        try:
            for filling in self._fillings(1 << largest, joiners, joiners, room, model.kinds[host], waste):
                if self._place(left ^ filling, fixed_room, hosts, left_out):
                    for place in places(filling):
                        self._assignment[self._shelf.items[place]] = host
                    return True
            return False
        finally:
            twins.used -= 1

    def _fillings(self, chosen: int, joiners: int, untried: int, room: int, kind: int, waste: int) -> Iterator[int]:
        """The ways to complete a host that waste no more than is allowed.

        Only those that no other item can join count, since moving that item here would never hurt.
        """
        self._spend(2.5)
        guard = self._model.guard
        if not joiners and (waste - (room ^ guard)) & guard == guard:
            yield chosen
        while untried:
            place = untried.bit_length() - 1
            others, rest = self._shelf.beside(place, joiners, room, kind)
            yield from self._fillings(chosen | 1 << place, others, untried & others, rest, kind, waste)
            untried &= ~self._equals[self._shelf.shapes[place]]

    def _slack(self, left: int, fixed_room: Vector, hosts: int, left_out: int) -> Vector:
        """The most room that can stay empty if the items that are left are to fit."""
        model, shapes = self._model, self._shelf.shapes
        spared = self._worst_needs[min(left_out, len(shapes))]
        room = model.total((fixed_room, self._best_rooms[hosts], spared))
        return tuple(map(sub, room, model.total([shapes[place].least for place in places(left)])))

    def _find_twins(self, hosts: Sequence[int], cost: int) -> list[Twins]:
        alike: dict[tuple[int, int, int], list[int]] = {}
        for host in hosts:
            self._spend(self._shelf.welcome_cost(host))
            key = self._shelf.welcome(host), self._model.rooms[host], self._model.kinds[host]
            alike.setdefault(key, []).append(host)
        return [Twins(members, welcome, cost) for (welcome, _, _), members in alike.items() if welcome]

    def _sums_of_largest(self, vectors: Sequence[Vector]) -> list[Vector]:
        """The most that none, one, two and so on of the vectors can add up to, in each resource."""
        columns = (sorted((vector[resource] for vector in vectors), reverse=True) for resource in self._model.resources)
        return list(zip(*(accumulate(column, initial=0) for column in columns), strict=True))

    def _spend(self, work: float) -> None:
        self._budget.left -= work
        if self._budget.left < 0:
            raise OutOfWork
