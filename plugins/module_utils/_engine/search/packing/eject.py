"""The local search: an item without a host pushes lighter items off one, and they look for a host in turn."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import inf

from ..problem import dice
from .model import Budget
from .state import PackingState

# A way to make room on a host: the weight of the items that leave, the room that there is then, and those items.
Opening = tuple[float, int, tuple[int, ...]]

# Pairs are formed among this many of a host's lightest items.
PAIRED = 6
# The share of its size that an item gains in weight, on average, each time that it has to look for a host.
GROWTH = 0.15
# An item that has just entered a host is safe there for up to this many steps, or it would be pushed straight out.
TENURE = 5


class Ejection:
    """Items gain weight while they wait in the pool, so the awkward ones settle and the easy ones move around them."""

    def __init__(self, board: PackingState, hosts: Iterable[int], pool: Iterable[int], budget: Budget) -> None:
        self.board = board
        self.pool = list(pool)
        self.weights = [shape.size for shape in board.model.items]
        self.steps = 0
        self._budget = budget
        self._shapes = board.model.items
        self._dice = dice()
        self._safe_until = [0] * len(self._shapes)
        self.openings = {host: self._list_openings(host) for host in hosts}

    def open(self, host: int) -> None:
        """Bring a host into the search, and give it what fits from the pool, heaviest first."""
        self._budget.left -= len(self.pool) * 0.35
        for item in sorted(self.pool, key=self.weights.__getitem__, reverse=True):
            if self.board.fits(self._shapes[item], host):
                self.board.put(item, host)
                self.pool.remove(item)
        self.openings[host] = self._list_openings(host)

    def close_lightest(self, hosts: Sequence[int]) -> int:
        """Empty one of the hosts into the pool and take it out of the search."""
        self._budget.left -= 5 + len(hosts)
        host = min(hosts, key=lambda host: sum(self.weights[item] for item in self.board.tenants[host]))
        self._eject(host, list(self.board.tenants[host]))
        del self.openings[host]
        return host

    def any_waiting(self) -> int:
        return self.pool[next(self._dice) % len(self.pool)]

    def lightest_waiting(self) -> int:
        self._budget.left -= len(self.pool) * 0.15
        return min(self.pool, key=lambda item: self.weights[item] / self._shapes[item].vms)

    def step(self, item: int) -> None:
        """Put an item of the pool where it pushes out the least weight."""
        self.steps += 1
        self.weights[item] += GROWTH * self._shapes[item].size * next(self._dice) / 2**30
        if found := self._lightest_opening(item):
            host, leaving = found
            self._eject(host, leaving)
            self.board.put(item, host)
            self.pool.remove(item)
            self._safe_until[item] = self.steps + 2 + next(self._dice) % TENURE
            self.open(host)

    def _eject(self, host: int, items: Iterable[int]) -> None:
        for item in items:
            self.board.take(item, host)
            self.pool.append(item)

    def _lightest_opening(self, item: int) -> tuple[int, tuple[int, ...]] | None:
        shape, guard, kinds = self._shapes[item], self.board.model.guard, self.board.model.kinds
        lightest, found, tried = inf, None, 0
        for host, openings in self.openings.items():
            if shape.allowed[host]:
                need = shape.needs[kinds[host]]
                for weight, room, leaving in openings:
                    if weight >= lightest:
                        break
                    tried += 1
                    if (room - need) & guard == guard:
                        tried += 6
                        if self._may_replace(item, host, leaving):
                            lightest, found = weight, (host, leaving)
                            break
        self._budget.left -= 8 + len(self.openings) * 0.15 + tried * 0.1
        return found

    def _may_replace(self, item: int, host: int, leaving: tuple[int, ...]) -> bool:
        shape = self._shapes[item]
        for other in leaving:
            # Trading places with an equal item would change nothing.
            if self._safe_until[other] > self.steps or self._shapes[other] is shape:
                return False
        if self.board.groups[host].isdisjoint(shape.groups):
            return True
        self._budget.left -= 1.5
        clashes = self.board.groups[host].intersection(shape.groups)
        return not clashes.difference(*(self._shapes[other].groups for other in leaving))

    def _list_openings(self, host: int) -> list[Opening]:
        """None, one or two items leaving, or more of the lightest. Sorted by weight, so that scans can stop early."""
        room, kind = self.board.rooms[host], self.board.model.kinds[host]
        tenants = sorted(
            (self.weights[item], self._shapes[item].needs[kind], item) for item in self.board.tenants[host]
        )
        openings: list[Opening] = [(0.0, room, ())]
        openings += [(weight, room + need, (item,)) for weight, need, item in tenants]
        openings += [(a[0] + b[0], room + a[1] + b[1], (a[2], b[2])) for a, b in combinations(tenants[:PAIRED], 2)]
        together, _, leaving = openings[0]
        for weight, need, item in tenants:
            together, room, leaving = together + weight, room + need, (*leaving, item)
            if len(leaving) > 2:
                openings.append((together, room, leaving))
        openings.sort()
        self._budget.left -= 4 + len(openings) * 0.6
        return openings
