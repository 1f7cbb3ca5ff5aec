"""A packing that is being changed."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from .model import Assignment, Budget, Model, Shape, unplaced

# The local search works on so many hosts and their items at most, so that a step stays cheap on any fleet.
MOST_HOSTS = 500
MOST_TENANTS = 1_500


class PackingState:
    """Which items are on which host, and what that leaves."""

    def __init__(self, model: Model, assignment: Sequence[int | None]) -> None:
        self.model = model
        self.assignment: Assignment = [None] * len(assignment)
        self.rooms = list(model.rooms)
        self.groups = list(model.barred)
        self.tenants: defaultdict[int, list[int]] = defaultdict(list)
        for item, host in enumerate(assignment):
            if host is not None:
                self.put(item, host)

    def fits(self, shape: Shape, host: int) -> bool:
        guard = self.model.guard
        return (
            (self.rooms[host] - shape.needs[self.model.kinds[host]]) & guard == guard
            and shape.allowed[host] != 0
            and self.groups[host].isdisjoint(shape.groups)
        )

    def put(self, item: int, host: int) -> None:
        shape = self.model.items[item]
        self.assignment[item] = host
        self.rooms[host] -= shape.needs[self.model.kinds[host]]
        self.tenants[host].append(item)
        if shape.groups:
            self.groups[host] = self.groups[host].union(shape.groups)

    def take(self, item: int, host: int) -> None:
        shape = self.model.items[item]
        self.assignment[item] = None
        self.rooms[host] += shape.needs[self.model.kinds[host]]
        self.tenants[host].remove(item)
        if shape.groups:
            self.groups[host] = self.groups[host].difference(shape.groups)

    def roomiest(self, hosts: Iterable[int]) -> list[int]:
        """As many of the hosts as a local search can work on, those with the most room left first."""
        model = self.model
        room = {host: model.size(model.free[host]) for host in hosts}
        for shape, host in zip(model.items, self.assignment, strict=True):
            if host in room:
                room[host] -= shape.size
        ranked = sorted(room, key=room.__getitem__, reverse=True)[:MOST_HOSTS]
        tenants = list(accumulate(len(self.tenants[host]) for host in ranked))
        return ranked[: bisect_left(tenants, MOST_TENANTS) + 2]

    def top_up(self, hosts: Sequence[int], budget: Budget) -> None:
        """Put items that have no host where there is room as things stand."""
        # Hosts only get fuller, so each item starts where the last one of its shape stopped.
        reached: dict[Shape, int] = {}
        for item in unplaced(self.assignment):
            shape = self.model.items[item]
            place = reached.get(shape, 0)
            while place < len(hosts) and budget.left > 0:
                budget.left -= 0.3
                if self.fits(shape, hosts[place]):
                    self.put(item, hosts[place])
                    break
                place += 1
            reached[shape] = place
