"""Packing from scratch: fill one host after another as well as possible, and learn from the result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle

from .model import Assignment, Budget, Model
from .shelf import Shelf, places, sets

# How many fillings to try on a host, in one packing after another. Many find perfect fits; few spare small items.
BREADTHS = (50, 250, 25, 50)
# How far one packing moves the weights.
LEARNING = 0.2
# A host counts as at least this full, so that one bad host does not blow a weight up.
LEAST_FULLNESS = 0.4
# Half a packing is of little use, so one that has begun may go over the budget by this much for each item.
OVERDRAFT = 25


class Chooser:
    """Chooses the items for one host."""

    def __init__(self, shelf: Shelf, weights: Sequence[float], breadth: int) -> None:
        self._shelf = shelf
        self._weights = weights
        self._breadth = breadth
        # Items of one size lead to much the same fillings, so only one of them is tried.
        self._same_size = sets((shape.least, place) for place, shape in enumerate(shelf.shapes)) if breadth > 1 else {}

    def heaviest_filling(self, host: int, candidates: int) -> tuple[list[int], int]:
        """A filling that has the heaviest candidate, and the steps that it took to find.

        Try several second items, completing each greedily. While tries remain, keep the best and try third items.
        """
        shelf, kind = self._shelf, self._shelf.model.kinds[host]
        best, room = [candidates.bit_length() - 1], shelf.model.rooms[host]
        kept, tries, steps = 0, self._breadth, 2
        while tries and kept < len(best):
            candidates, room = shelf.beside(best[kept], candidates, room, kind)
            kept += 1
            untried, heaviest = candidates, sum(self._weights[place] for place in best[kept:])
            while tries and untried:
                rest, weight = self._greedy(untried, room, kind)
                if weight > heaviest:
                    best[kept:], heaviest = rest, weight
                untried &= ~self._same_size.get(shelf.shapes[rest[0]].least, 0)
                tries -= 1
                steps += len(rest)
        return best, steps

    def _greedy(self, candidates: int, room: int, kind: int) -> tuple[list[int], float]:
        """Always the heaviest candidate that still fits, and their weight."""
        chosen, weight = [], 0.0
        while candidates:
            place = candidates.bit_length() - 1
            chosen.append(place)
            weight += self._weights[place]
            candidates, room = self._shelf.beside(place, candidates, room, kind)
        return chosen, weight


class Filler:
    """Packs again and again. Items that were on badly filled hosts gain weight, so they choose earlier next time."""

    def __init__(self, model: Model, items: Sequence[int], hosts: Sequence[int]) -> None:
        self._model = model
        self._items = items
        self._hosts = hosts
        self._weights = [shape.size for shape in model.items]
        # Sets of many items take longer to intersect.
        self._step_cost = 0.9 + 0.2 * len(model.resources) + len(items) / 4_000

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
        chooser = Chooser(shelf, weights, breadth)
        assignment: Assignment = [None] * len(self._weights)
        left = shelf.everything
        for host in self._hosts:
            if not left or budget.left < -OVERDRAFT * len(weights):
                break
            budget.left -= shelf.welcome_cost(host)
            if candidates := left & shelf.welcome(host):
                filling, steps = chooser.heaviest_filling(host, candidates)
                budget.left -= steps * self._step_cost
                fullness = sum(weights[place] for place in filling) / self._model.size(self._model.free[host])
                for place in filling:
                    left ^= 1 << place
                    assignment[shelf.items[place]] = host
                    self._learn(shelf.items[place], fullness)
        for place in places(left):
            self._learn(shelf.items[place], 0.0)
        return assignment

    def _learn(self, item: int, fullness: float) -> None:
        """Move towards the weight at which the item and its neighbours would have filled their host exactly."""
        self._weights[item] *= 1 - LEARNING + LEARNING / max(fullness, LEAST_FULLNESS)
