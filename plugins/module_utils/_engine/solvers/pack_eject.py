"""The local search: an item without a host pushes lighter items off one, and they look for a host in turn."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations
from math import inf

from .pack_board import Board
from .pack_model import Budget
from .problem import dice

# A way to make room on a host: the weight of the items that leave, the room that there is then, and those items.
Opening = tuple[float, int, tuple[int, ...]]

PAIRED = 8
GROWTH = 0.1
TENURE = 5


class Ejection:
    def __init__(self, board: Board, hosts: Iterable[int], pool: Iterable[int], budget: Budget) -> None:
        self.board = board
        self.pool = list(pool)
        self._budget = budget
        self._shapes = board.model.items
        self._dice = dice()
        self.weights = [shape.size + 1e-12 for shape in self._shapes]
        self._safe_until = [0] * len(self._shapes)
        self._steps = 0
        self.openings = {host: self._list_openings(host) for host in hosts}

    def close(self, host: int) -> None:
        for item in list(self.board.tenants[host]):
            self.board.take(item, host)
            self.pool.append(item)
        del self.openings[host]

    def step(self) -> None:
        self._steps += 1
        item = self.pool[next(self._dice) % len(self.pool)]
        self.weights[item] += GROWTH * self._shapes[item].size
        found = self._lightest_opening(item)
        if found:
            self._enter(item, *found)

    def _lightest_opening(self, item: int) -> tuple[int, tuple[int, ...]] | None:
        shape, guard, kinds = self._shapes[item], self.board.model.guard, self.board.model.kinds
        lightest, found = inf, None
        for host, openings in self.openings.items():
            if shape.allowed[host]:
                need = shape.needs[kinds[host]]
                for weight, room, leaving in openings:
                    if weight >= lightest:
                        break
                    if (room - need) & guard == guard and self._may_replace(item, host, leaving):
                        lightest, found = weight, (host, leaving)
                        break
        self._budget.left -= 10 + len(self.openings) * 0.4
        return found

    def _may_replace(self, item: int, host: int, leaving: tuple[int, ...]) -> bool:
        shape = self._shapes[item]
        clashes = shape.groups & self.board.groups[host]
        for other in leaving:
            if self._safe_until[other] > self._steps or self._shapes[other] is shape:
                return False
            clashes &= ~self._shapes[other].groups
        return not clashes

    def _enter(self, item: int, host: int, leaving: tuple[int, ...]) -> None:
        board = self.board
        for other in leaving:
            board.take(other, host)
        board.put(item, host)
        self.pool.remove(item)
        self.pool += leaving
        self._safe_until[item] = self._steps + 2 + next(self._dice) % TENURE
        for other in sorted(self.pool, key=self.weights.__getitem__, reverse=True):
            if board.fits(self._shapes[other], host):
                board.put(other, host)
                self.pool.remove(other)
        self.openings[host] = self._list_openings(host)

    def _list_openings(self, host: int) -> list[Opening]:
        room, kind = self.board.rooms[host], self.board.model.kinds[host]
        singles = sorted((self.weights[i], self._shapes[i].needs[kind], i) for i in self.board.tenants[host])
        openings: list[Opening] = [(0.0, room, ())]
        openings += [(weight, room + need, (item,)) for weight, need, item in singles]
        openings += [(a[0] + b[0], room + a[1] + b[1], (a[2], b[2])) for a, b in combinations(singles[:PAIRED], 2)]
        together = 0.0
        leaving: tuple[int, ...] = ()
        for weight, need, item in singles:
            together, room, leaving = together + weight, room + need, (*leaving, item)
            if len(leaving) > 2:
                openings.append((together, room, leaving))
        openings.sort()
        self._budget.left -= 3 + len(openings) * 0.7
        return openings
