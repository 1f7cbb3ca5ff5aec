"""A problem in the form that the packing searches read fastest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from operator import mul

from ..problem import Problem, Vector

# The host of each item, or None for one that is left out.
Assignment = list[int | None]


@dataclass(slots=True)
class Budget:
    """Work that may still be done. One unit is a microsecond or two, but no clock is read, so runs repeat exactly."""

    left: float

    @contextmanager
    def share(self, fraction: float) -> Iterator[Budget]:
        """Lend a fraction of what is left to one part of the work, and take back what that does not use."""
        part = Budget(self.left * fraction)
        self.left -= part.left
        yield part
        self.left += part.left


@dataclass(slots=True, eq=False)
class Shape:
    """What items that can stand in for each other have in common. They share one instance."""

    needs: Sequence[int]  # packed, on each kind of host
    least: Vector  # of each resource, on any kind of host
    size: float  # one number for all resources, in which the scarce ones count most
    allowed: bytes
    groups: tuple[int, ...]
    vms: int


class Model:
    """Vectors are packed into one integer, with a field for each resource and a guard bit above each field.

    Rooms have their guard bits set. Subtracting too large a need borrows one, so
    `(room - need) & guard == guard` tests every resource at once.
    """

    def __init__(self, problem: Problem) -> None:
        # A host that is over its limit in a resource can still take what needs none of it.
        self.free = [free if min(free) >= 0 else tuple(max(0, amount) for amount in free) for free in problem.free]
        self.kinds = problem.kinds
        self.barred = problem.barred
        self.resources = range(len(self.free[0]))
        self._needs = [tuple(item.needs) for item in problem.items]
        most = {needs: needs[0] if len(needs) == 1 else tuple(map(max, *needs)) for needs in set(self._needs)}

        demand, supply = self.total(most[needs] for needs in self._needs), self.total(self.free)
        # A unit's share of all room, times how much of that room is wanted.
        self._prices = [wanted / max(1, offered) ** 2 for wanted, offered in zip(demand, supply, strict=True)]
        self.largest = tuple(map(max, zip(*self.free, *most.values(), strict=True)))
        self._units = _lowest_bits(self.largest)
        self.guard = sum(unit >> 1 for unit in self._units[1:])
        self.fields = [(above >> 1) - unit for unit, above in pairwise(self._units)]

        rooms = {free: self.pack(free) | self.guard for free in set(self.free)}
        self.rooms = [rooms[free] for free in self.free]
        self.items = list(self._shapes(problem, most))

    def pack(self, vector: Iterable[int]) -> int:
        return sum(map(mul, vector, self._units))

    def size(self, vector: Vector) -> float:
        # Never zero, so that sizes can be divided by and weights can grow from them.
        return sum(map(mul, vector, self._prices), 1e-18)

    def total(self, vectors: Iterable[Vector]) -> Vector:
        return tuple(map(sum, zip([0] * len(self.resources), *vectors, strict=True)))

    def accepts(self, host: int, shape: Shape) -> bool:
        """Whether the host could take such an item if it had no other."""
        return (
            shape.allowed[host] != 0
            and (self.rooms[host] - shape.needs[self.kinds[host]]) & self.guard == self.guard
            and self.barred[host].isdisjoint(shape.groups)
        )

    def best_hosts_first(self, hosts: Sequence[int], items: Iterable[int]) -> list[int]:
        """The hosts, in falling order of the share of these items that they have room for."""
        counts = Counter(self._needs[item] for item in items)
        demand = {
            kind: [sum(needs[kind][resource] * count for needs, count in counts.items()) for resource in self.resources]
            for kind in {self.kinds[host] for host in hosts}
        }
        shares = {
            (free, kind): sorted(room / wanted for room, wanted in zip(free, demand[kind], strict=True) if wanted)
            for free, kind in {(self.free[host], self.kinds[host]) for host in hosts}
        }
        return sorted(hosts, key=lambda host: shares[self.free[host], self.kinds[host]], reverse=True)

    def left_out(self, assignment: Sequence[int | None]) -> int:
        """How many VMs have no host."""
        return sum(shape.vms for shape, host in zip(self.items, assignment, strict=True) if host is None)

    def _shapes(self, problem: Problem, most: dict[tuple[Vector, ...], Vector]) -> Iterator[Shape]:
        measures = {
            needs: (list(map(self.pack, needs)), high if len(needs) == 1 else tuple(map(min, *needs)), self.size(high))
            for needs, high in most.items()
        }
        shapes: dict[object, Shape] = {}
        for item, needs in zip(problem.items, self._needs, strict=True):
            shape = Shape(*measures[needs], item.allowed, item.groups, item.vms)
            yield shapes.setdefault((needs, item.allowed, item.groups, item.vms), shape)


def unplaced(assignment: Sequence[int | None]) -> list[int]:
    return [item for item, host in enumerate(assignment) if host is None]


def _lowest_bits(largest: Vector) -> list[int]:
    """Where each resource's field starts, and where one more would."""
    units = [1]
    for amount in largest:
        units.append(units[-1] << amount.bit_length() + 1)
    return units
