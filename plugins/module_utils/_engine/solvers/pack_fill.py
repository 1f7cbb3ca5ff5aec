"""Packing from scratch: fill one host after another as well as possible, and learn from the result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from .pack_model import Assignment, Budget, Model
from .pack_shelf import Shelf, places

# How many second items to try on each host, in turn. Many find perfect fits; few save the small items for later.
BREADTHS = (50, 250, 25, 50)
# How far one packing moves the weights.
LEARNING = 0.2


class Filler:
    """Packs again and again. Items that were on badly filled hosts gain weight, so they choose earlier next time."""

    def __init__(self, model: Model, items: Sequence[int], hosts: Sequence[int]) -> None:
        self._model = model
        self._items = items
        self._hosts = hosts
        self._weights = [shape.size for shape in model.items]
        # Sets of many items take longer to intersect.
        self._step_cost = 0.7 + 0.2 * len(model.resources) + len(items) / 4_000

    def packings(self, budget: Budget) -> Iterator[Assignment]:
        """One packing after another. Items that find no host, or that the budget does not reach, are left out."""
        count = len(self._items)
        for breadth in cycle(BREADTHS):
            if budget.left <= 0:
                return
            budget.left -= 20 + count * self._step_cost * 3
            affordable = int(budget.left / (count * self._step_cost))
            yield self._pack(max(1, min(breadth, affordable)), budget)

    def _pack(self, breadth: int, budget: Budget) -> Assignment:
        shelf = Shelf(self._model, sorted(self._items, key=self._weights.__getitem__))
        weights = [self._weights[item] for item in shelf.items]
        assignment: Assignment = [None] * len(self._weights)
        left = shelf.everything
        for host in self._hosts:
            if not left or budget.left < -len(weights) * 10:
                break
            budget.left -= shelf.welcome_cost(host)
            if candidates := left & shelf.welcome(host):
                filling = self._heaviest_filling(shelf, weights, candidates, host, breadth, budget)
                fullness = sum(weights[place] for place in filling) / self._model.size(self._model.free[host])
                for place in filling:
                    left ^= 1 << place
                    assignment[shelf.items[place]] = host
                    self._learn(shelf.items[place], fullness)
        for place in places(left):
            self._learn(shelf.items[place], 0.0)
        return assignment

    def _heaviest_filling(
        self, shelf: Shelf, weights: Sequence[float], candidates: int, host: int, breadth: int, budget: Budget
    ) -> list[int]:
        """The heaviest candidate, one of several seconds, and then always the heaviest that still fits."""
        kind, first = self._model.kinds[host], candidates.bit_length() - 1
        seconds, room = shelf.beside(first, candidates, self._model.rooms[host], kind)
        best, heaviest, steps = [first], 0.0, 2
        for second in islice(places(seconds), breadth):
            filling, weight = [first, second], weights[second]
            joiners, left = shelf.beside(second, seconds, room, kind)
            while joiners:
                place = joiners.bit_length() - 1
                filling.append(place)
                weight += weights[place]
                joiners, left = shelf.beside(place, joiners, left, kind)
            seconds ^= 1 << second
            steps += len(filling) - 1
            if weight > heaviest:
                best, heaviest = filling, weight
        budget.left -= steps * self._step_cost
        return best

    def _learn(self, item: int, fullness: float) -> None:
        """Move towards the weight at which the item and its neighbours would have filled their host exactly."""
        self._weights[item] *= 1 - LEARNING + LEARNING / max(fullness, 0.4)
