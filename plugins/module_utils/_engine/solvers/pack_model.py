"""A problem in the form that the packing searches read fastest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import mul

from .problem import Problem, Vector

# The host of each item, or None for one that is left out.
Assignment = list[int | None]


@dataclass(slots=True)
class Budget:
    """Work that may still be done. One unit is about a microsecond, but no clock is read, so runs repeat exactly."""

    left: float

    def split(self, share: float) -> Budget:
        """Take a share of what is left for one part of the work."""
        part = Budget(self.left * share)
        self.left -= part.left
        return part


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """What items that can stand in for each other have in common. They share one instance."""

    needs: Sequence[int]  # packed, on each kind of host
    least: Vector  # of each resource, on any kind of host
    size: float  # one number for all resources, in which the scarce ones count most
    allowed: bytes
    groups: int  # one bit each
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
        keys = [(tuple(item.needs), item.allowed, item.groups, item.vms) for item in problem.items]
        least = {needs: _least(needs) for needs in {key[0] for key in keys}}
        self.largest = tuple(map(max, zip(*self.free, strict=True)))
        self._prices = _prices([least[key[0]] for key in keys], self.free)
        self._units, self.guard = _fields([self.largest, *(need for needs in least for need in needs)])
        groups = sorted({group for item in problem.items for group in item.groups})
        self._bits = {group: 1 << place for place, group in enumerate(groups)}

        packed = {needs: (list(map(self.pack, needs)), low, self.size(low)) for needs, low in least.items()}
        shapes = {key: Shape(*packed[key[0]], key[1], self._mask(key[2]), key[3]) for key in dict.fromkeys(keys)}
        self.items = [shapes[key] for key in keys]
        self.rooms = [self.pack(free) | self.guard for free in self.free]
        self.barred = [self._mask(groups) if groups else 0 for groups in problem.barred]

    def pack(self, vector: Iterable[int]) -> int:
        return sum(map(mul, vector, self._units))

    def size(self, vector: Vector) -> float:
        return sum(map(mul, vector, self._prices), 0.0)

    def accepts(self, host: int, shape: Shape) -> bool:
        """Whether the host could take such an item if it had no other."""
        return (
            shape.allowed[host] != 0
            and (self.rooms[host] - shape.needs[self.kinds[host]]) & self.guard == self.guard
            and not shape.groups & self.barred[host]
        )

    def largest_first(self, items: Iterable[int]) -> list[int]:
        """The items in falling order of size, with equal ones side by side."""
        alike: dict[Shape, list[int]] = {}
        for item in items:
            alike.setdefault(self.items[item], []).append(item)
        return [item for shape in sorted(alike, key=lambda shape: -shape.size) for item in alike[shape]]

    def left_out(self, assignment: Sequence[int | None]) -> int:
        """How many VMs have no host."""
        return sum(shape.vms for shape, host in zip(self.items, assignment, strict=True) if host is None)

    def _mask(self, groups: Iterable[int]) -> int:
        return sum(self._bits.get(group, 0) for group in set(groups))


def total(vectors: Iterable[Vector], like: Vector) -> Vector:
    """The sum of the vectors, which has the length of `like` even if there are none."""
    return tuple(map(sum, zip((0,) * len(like), *vectors, strict=True)))


def _least(needs: Sequence[Vector]) -> Vector:
    return needs[0] if len(needs) == 1 else tuple(map(min, *needs))


def _prices(needs: Sequence[Vector], free: Sequence[Vector]) -> list[float]:
    """What a unit of each resource adds to a size: its share of all room, times how much of that room is wanted."""
    demand, supply = total(needs, free[0]), total(free, free[0])
    return [wanted / offered / offered if offered else 0.0 for wanted, offered in zip(demand, supply, strict=True)]


def _fields(vectors: Sequence[Vector]) -> tuple[list[int], int]:
    """The lowest bit of each resource's field, and all the guard bits."""
    units, guard, unit = [], 0, 1
    for amounts in zip(*vectors, strict=True):
        units.append(unit)
        unit <<= max(amounts).bit_length()
        guard |= unit
        unit <<= 1
    return units, guard
