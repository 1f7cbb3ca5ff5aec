"""Choose which guests leave a host so that a VM can come in."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate

from .layout import Guest, Layout

# A host with dozens of small guests has too many sets of them to try. Those with large guests come first.
SETS_A_HOST = 40


class Eviction:
    """The cheapest set of guests to push out for one VM, among the hosts considered so far."""

    def __init__(self, layout: Layout, vm: Guest, price_of: Callable[[Guest], float], spare_moves: float) -> None:
        self.layout = layout
        self.vm = vm
        self.price_of = price_of
        self.spare_moves = spare_moves
        self.best: tuple[int, tuple[Guest, ...]] | None = None  # the host, and who leaves it
        self.price = float("inf")

    def consider(self, host: int, surcharge: float) -> None:
        layout, kind = self.layout, self.layout.kinds[host]
        rivals = tuple(layout.rivals(self.vm, host))
        price = surcharge + sum(map(self.price_of, rivals))
        spare = self.spare_moves - sum(one.item.vms for one in rivals if one.home == host)
        guests = self._affordable(host, rivals, self.price - price, spare)
        at_most = list(accumulate(one.holds for one, _, _ in guests))
        test, tries = self.vm.shape.tests[kind], SETS_A_HOST

        def extend(chosen: tuple[Guest, ...], end: int, left: int, price: float, spare: float) -> None:
            nonlocal tries
            if left & test == test:
                self.best, self.price = (host, chosen), price
                return
            tries -= 1
            last = None
            for place in reversed(range(end)):
                if tries <= 0 or (left + at_most[place]) & test != test:
                    return
                one, dearer, moves = guests[place]
                # The dearer of two guests that are alike leads to nothing better.
                if (one.holds, moves) != last and price + dearer < self.price and moves <= spare:
                    last = one.holds, moves
                    extend((*chosen, one), place, left + one.holds, price + dearer, spare - moves)

        if spare >= 0 and price < self.price:
            left = layout.room[host] - self.vm.shape.needs[kind] + sum(one.holds for one in rivals)
            extend(rivals, len(guests), left, price, spare)
        layout.work += 4 * (SETS_A_HOST - tries)

    def _affordable(
        self, host: int, rivals: tuple[Guest, ...], limit: float, spare: float
    ) -> list[tuple[Guest, float, int]]:
        """The guests that could be part of a better set, smallest first, each with its price and its extra moves."""
        guests = [
            (one, price, moves)
            for one in self.layout.guests(host)
            if (moves := one.item.vms if one.home == host else 0) <= spare
            and (price := self.price_of(one)) < limit
            and one not in rivals
        ]
        self.layout.work += 10 + len(self.layout.guests(host)) // 3 + len(guests)
        return sorted(guests, key=lambda guest: (guest[0].shape.size, -guest[1]))
