"""Cheap proofs that a packing cannot be improved, so that a search need not start or go on."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from .pack_model import Model, Shape

# Items count as big while the largest host holds no more than this many of them.
BIG = 4


def least_left_out(model: Model, shapes: Sequence[Shape], hosts: Sequence[int]) -> int:
    """At least this many of the items find no room on the hosts."""
    fitting = min(bisect_right(list(accumulate(needs)), sum(rooms)) for needs, rooms in _measures(model, shapes, hosts))
    return max(len(shapes) - fitting, _group_surplus(shapes, len(hosts)))


def least_hosts(model: Model, fixed: Sequence[int], optional: Sequence[int]) -> int:
    """At least this many optional hosts are needed beside the fixed ones."""
    bound = max(map(len, _groups(model.items)), default=0) - len(fixed)
    for needs, rooms in _measures(model, model.items, [*fixed, *optional]):
        offered = accumulate(sorted(rooms[len(fixed) :], reverse=True), initial=sum(rooms[: len(fixed)]))
        bound = max(bound, bisect_left(list(offered), sum(needs)))
    return bound


def _measures(model: Model, shapes: Sequence[Shape], hosts: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Ways to measure items and hosts with one number each, such that no host holds more than its measure.

    One is the amount of a resource. The others count whole big items in it, which leaves out room too small for one.
    The items' measures are sorted.
    """
    for resource in model.resources:
        needs = sorted([shape.least[resource] for shape in shapes])
        rooms = [model.free[host][resource] for host in hosts]
        yield needs, rooms
        for unit in _big_needs(needs, max(rooms, default=0)):
            yield [need // unit for need in needs], [room // unit for room in rooms]


def _big_needs(needs: Sequence[int], room: int) -> set[int]:
    """The smallest of the needs that the room holds at most once, at most twice and so on, and the smallest of all."""
    floors = [0, *(room // (times + 1) for times in range(1, BIG + 1))]
    places = (bisect_right(needs, floor) for floor in floors)
    return {needs[place] for place in places if place < len(needs)}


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
