"""Cheap proofs that a packing cannot be improved, so that no search starts."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from .pack_model import Model, Shape
from .problem import Problem

# How many item sizes to try as the threshold for "big", in each resource.
THRESHOLDS = 8


def least_left_out(problem: Problem, model: Model, items: Sequence[int], hosts: Sequence[int]) -> int:
    """At least this many VMs of these items find no room on these hosts."""
    shapes = [model.items[item] for item in items]
    short = [_beyond(needs, sum(rooms)) for needs, rooms in _measures(model, shapes, hosts)]
    surplus = []
    for members in _groups(problem, items):
        homes = _allowed_any(model.items[item] for item in members).bit_count()
        if len(members) > homes:
            surplus.append((members, len(members) - homes))
    return max([_disjoint_sum(surplus), *short])


def least_hosts(problem: Problem, model: Model, fixed: Sequence[int], optional: Sequence[int]) -> int:
    """At least this many optional hosts are needed beside the fixed ones."""
    bound = 0
    for needs, rooms in _measures(model, model.items, [*fixed, *optional]):
        offered = accumulate(sorted(rooms[len(fixed) :], reverse=True), initial=sum(rooms[: len(fixed)]))
        bound = max(bound, bisect_left(list(offered), sum(needs)))
    return max([bound, *(len(members) - len(fixed) for members in _groups(problem, range(len(model.items))))])


def _measures(model: Model, shapes: Sequence[Shape], hosts: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Ways to measure items and hosts with one number each, such that no host holds more than its measure."""
    for resource in range(len(model.largest)):
        needs = sorted(shape.least[resource] for shape in shapes)
        rooms = [model.free[host][resource] for host in hosts]
        yield needs, rooms
        for big in _thresholds(needs, max(rooms, default=0)):
            yield [need // big for need in needs], [room // big for room in rooms]


def _thresholds(needs: Sequence[int], room: int) -> set[int]:
    """The smallest of the sorted needs that a host holds only once, only twice and so on, and the smallest of all."""
    floors = [0, *(room // times for times in range(2, THRESHOLDS))]
    places = (bisect_left(needs, floor + 1) for floor in floors)
    return {needs[place] for place in places if place < len(needs)}


def _beyond(needs: Sequence[int], room: int) -> int:
    """How many of the sorted needs are left when the smallest have filled the room."""
    return len(needs) - bisect_left(list(accumulate(needs)), room + 1)


def _groups(problem: Problem, items: Sequence[int]) -> Collection[list[int]]:
    members: dict[int, list[int]] = {}
    for item in items:
        for group in set(problem.items[item].groups):
            members.setdefault(group, []).append(item)
    return members.values()


def _allowed_any(shapes: Iterator[Shape]) -> int:
    union = 0
    for allowed in {shape.allowed for shape in shapes}:
        union |= int.from_bytes(allowed)
    return union


def _disjoint_sum(surplus: Sequence[tuple[list[int], int]]) -> int:
    seen: Counter[int] = Counter()
    found = 0
    for members, extra in surplus:
        if not any(seen[item] for item in members):
            seen.update(members)
            found += extra
    return found
