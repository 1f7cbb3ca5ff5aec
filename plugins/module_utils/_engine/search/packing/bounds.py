"""Cheap proofs that a packing cannot be improved, so that a search need not start or go on."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

from .model import Model, Shape

# Items count as big while the largest host holds no more than this many of them.
BIG = 4


def least_left_out(model: Model, shapes: Sequence[Shape], hosts: Sequence[int]) -> int:
    """At least this many of the items find no room on the hosts."""
    fitting = len(shapes)
    for resource in model.resources:
        needs = sorted([shape.least[resource] for shape in shapes])
        rooms = [model.free[host][resource] for host in hosts]
        for unit in _units(needs, max(rooms, default=0)):
            fitting = min(fitting, bisect_right(list(accumulate(_count(needs, unit))), sum(_count(rooms, unit))))
    return max(len(shapes) - fitting, _group_surplus(shapes, len(hosts)))


def least_hosts(model: Model, fixed: Sequence[int], optional: Sequence[int]) -> int:
    """At least this many optional hosts are needed beside the fixed ones."""
    bound = max(map(len, _groups(model.items)), default=0) - len(fixed)
    for resource in model.resources:
        needs = sorted([shape.least[resource] for shape in model.items])
        given = [model.free[host][resource] for host in fixed]
        largest = sorted([model.free[host][resource] for host in optional], reverse=True)[: len(needs)]
        for unit in _units(needs, max(given + largest)):
            offered = accumulate(_count(largest, unit), initial=sum(_count(given, unit)))
            bound = max(bound, bisect_left(list(offered), sum(_count(needs, unit))))
    return bound


def _count(amounts: Sequence[int], unit: int) -> list[int]:
    """Whole units in each amount. Whatever the unit, the items on a host have no more of them than its room has."""
    return [amount // unit for amount in amounts]


def _units(needs: Sequence[int], room: int) -> set[int]:
    """1, the smallest of the sorted needs, and the smallest that the room holds only once, only twice and so on."""
    floors = [0, *(room // (times + 1) for times in range(1, BIG + 1))]
    places = (bisect_right(needs, floor) for floor in floors)
    return {1, *(needs[place] for place in places if place < len(needs))}


def _group_surplus(shapes: Sequence[Shape], hosts: int) -> int:
    """How many members groups have beyond the hosts that they may use. No item is counted for two groups."""
    homes = {
        allowed: len(allowed) - allowed.count(0) for allowed in {shape.allowed for shape in shapes if shape.groups}
    }
    counted: set[int] = set()
    surplus = 0
    for members in _groups(shapes):
        usable = min(hosts, sum(homes[allowed] for allowed in {shapes[item].allowed for item in members}))
        if len(members) > usable and counted.isdisjoint(members):
            counted |= members
            surplus += len(members) - usable
    return surplus


def _groups(shapes: Sequence[Shape]) -> Iterable[set[int]]:
    members: dict[int, set[int]] = {}
    for item, shape in enumerate(shapes):
        for group in shape.groups:
            members.setdefault(group, set()).add(item)
    return members.values()
