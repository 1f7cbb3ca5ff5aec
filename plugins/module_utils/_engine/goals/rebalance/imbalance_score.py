"""Weighs moves by what they do to the unevenness of some hosts. It knows nothing of rules.

Unevenness is the standard deviation of the hosts' shares of memory, plus that of their shares of cpu.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Collection, Container, Iterator
from math import sqrt

from .loads import Loads, Pair

# What the deviation of memory counts for, and that of cpu.
Leaning = tuple[float, float]
LEVEL: Leaning = (1, 1)
NOTHING = 1e-9

# Hosts are kept sorted by so many blends of their two shares, and a VM looks in the one nearest to its own shape.
_BLENDS = 6
_TARGETS_TIMES_HOSTS = 120
_MOST_FAVOUR = 3  # that one resource gets over the other for being the more even


class ImbalanceScore:
    """Tell it of every host whose load changes."""

    def __init__(self, loads: Loads, hosts: Collection[str], min_gain: float, leaning: Leaning = LEVEL) -> None:
        self._loads = loads
        self._min_gain = min_gain - NOTHING
        self._leaning = leaning
        self._count = len(hosts)
        self._width = max(2, _TARGETS_TIMES_HOSTS // len(hosts))
        self._units = {name: (_inverse(loads.limit[name][0]), _inverse(loads.limit[name][1])) for name in hosts}
        self._usual = [len(hosts) * _inverse(sum(loads.limit[name][axis] for name in hosts)) for axis in (0, 1)]
        self._shares = {name: loads.shares(name) for name in hosts}
        self._orders = [sorted(self._entry(name, blend) for name in hosts) for blend in range(_BLENDS + 1)]
        self._sums = [sum(one[axis] ** power for one in self._shares.values()) for power in (1, 2) for axis in (0, 1)]
        self._settle()

    def changed(self, name: str) -> None:
        for blend, order in enumerate(self._orders):
            del order[bisect_left(order, self._entry(name, blend))]
        old, new = self._shares[name], self._loads.shares(name)
        self._shares[name] = new
        for blend, order in enumerate(self._orders):
            insort(order, self._entry(name, blend))
        for axis in (0, 1):
            self._sums[axis] += new[axis] - old[axis]
            self._sums[axis + 2] += new[axis] ** 2 - old[axis] ** 2
        self._settle()

    def lightest_first(self, weight: Pair) -> Iterator[str]:
        memory, cpu = weight[0] * self._pulls[0], weight[1] * self._pulls[1]
        return (name for _, name in self._orders[round(_BLENDS * cpu / (memory + cpu))])

    def best_target(self, source: str, weight: Pair, refused: Container[str], effort: float) -> tuple[float, str]:
        """What the best move of this weight that is worth its effort gains, and its target, which is empty for none.

        No share may end above both the worst of its resource and the worse of the source's two.
        """
        shares, units, count = self._shares, self._units, self._count
        (memory, cpu), (from_m, from_c) = weight, shares[source]
        off_m, off_c = memory * units[source][0], cpu * units[source][1]
        by_m, by_c = memory * self._pulls[0], cpu * self._pulls[1]
        worst_m, worst_c = shares[self._orders[0][-1][1]][0], shares[self._orders[-1][-1][1]][1]
        most_m, most_c = max(worst_m, from_c) + NOTHING, max(worst_c, from_m) + NOTHING
        best, left = (NOTHING, ""), self._width
        for _, name in self._orders[round(_BLENDS * by_c / (by_m + by_c))]:
            if name in refused:
                continue
            (to_m, to_c), (unit_m, unit_c) = shares[name], units[name]
            on_m, on_c = memory * unit_m, cpu * unit_c
            # The gap between the two hosts halfway through the move, in the VM's own blend of the two shares.
            gap = by_m * (from_m - to_m - (off_m + on_m) / 2) + by_c * (from_c - to_c - (off_c + on_c) / 2)
            if gap >= self._min_gain * effort * (by_m + by_c) and to_m + on_m <= most_m and to_c + on_c <= most_c:
                sum_m, sum_c, squares_m, squares_c = self._sums
                squares_m += on_m * (2 * to_m + on_m) - off_m * (2 * from_m - off_m)
                squares_c += on_c * (2 * to_c + on_c) - off_c * (2 * from_c - off_c)
                gain = self.unevenness - self._leaning[0] * _deviation(sum_m + on_m - off_m, squares_m, count)
                gain -= self._leaning[1] * _deviation(sum_c + on_c - off_c, squares_c, count)
                if gain > best[0]:
                    best = gain, name
            if not (left := left - 1):
                break
        return best

    def _settle(self) -> None:
        deviations = [_deviation(self._sums[axis], self._sums[axis + 2], self._count) for axis in (0, 1)]
        self.unevenness = self._leaning[0] * deviations[0] + self._leaning[1] * deviations[1]
        # How much a unit of each resource bears on that: more, the smaller its deviation is.
        least = max(*deviations, NOTHING) / _MOST_FAVOUR
        self._pulls = [self._leaning[axis] * self._usual[axis] / max(deviations[axis], least) for axis in (0, 1)]

    def _entry(self, name: str, blend: int) -> tuple[float, str]:
        memory, cpu = self._shares[name]
        return memory * (_BLENDS - blend) + cpu * blend, name


def _inverse(amount: int) -> float:
    return 1 / amount if amount > 0 else 0.0


def _deviation(total: float, squares: float, count: int) -> float:
    variance = squares / count - (total / count) ** 2
    return sqrt(variance) if variance > 1e-13 else 0.0  # less is the rounding of the sums
