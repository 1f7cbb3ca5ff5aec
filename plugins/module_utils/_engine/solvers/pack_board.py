"""A packing that is being changed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from .pack_model import Assignment, Budget, Model, Shape


class Board:
    """Which items are on which host, and what that leaves."""

    def __init__(self, model: Model, assignment: Sequence[int | None]) -> None:
        self.model = model
        self.assignment: Assignment = [None] * len(assignment)
        self.rooms = list(model.rooms)
        self.groups = list(model.barred)
        self.tenants: list[list[int]] = [[] for _ in model.rooms]
        for item, host in enumerate(assignment):
            if host is not None:
                self.put(item, host)

    def fits(self, shape: Shape, host: int) -> bool:
        guard = self.model.guard
        return (
            (self.rooms[host] - shape.needs[self.model.kinds[host]]) & guard == guard
            and shape.allowed[host] != 0
            and not shape.groups & self.groups[host]
        )

    def put(self, item: int, host: int) -> None:
        shape = self.model.items[item]
        self.assignment[item] = host
        self.rooms[host] -= shape.needs[self.model.kinds[host]]
        self.groups[host] |= shape.groups
        self.tenants[host].append(item)

    def take(self, item: int, host: int) -> None:
        shape = self.model.items[item]
        self.assignment[item] = None
        self.rooms[host] += shape.needs[self.model.kinds[host]]
        self.groups[host] &= ~shape.groups
        self.tenants[host].remove(item)

    def slack(self, host: int) -> float:
        """The size of the room that is left on the host."""
        model = self.model
        return model.size(model.free[host]) - sum(model.items[item].size for item in self.tenants[host])

    def first_fit(self, items: Iterable[int], hosts: Sequence[int], budget: Budget) -> None:
        """Put each item, largest first, on the first of the hosts that has room for it."""
        waiting = self.model.largest_first(items)
        # Where the budget does not stretch to every host for every item, the hosts filled long ago are tried last.
        reach = int(budget.left * 2 / max(1, len({self.model.items[item] for item in waiting})))
        previous, place, furthest = None, None, 0
        for item in waiting:
            shape = self.model.items[item]
            if shape is not previous:
                previous, place = shape, max(0, furthest - reach)
            if place is not None and budget.left > 0:
                place = self._next_fit(shape, hosts, place, budget)
                if place is not None:
                    self.put(item, hosts[place])
                    furthest = max(furthest, place)

    def _next_fit(self, shape: Shape, hosts: Sequence[int], first: int, budget: Budget) -> int | None:
        for place in chain(range(first, len(hosts)), range(first)):
            if self.fits(shape, hosts[place]):
                budget.left -= (place - first) % len(hosts) / 5
                return place
        budget.left -= len(hosts) / 5
        return None
