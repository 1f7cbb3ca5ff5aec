"""The search for a packing that leaves out the fewest VMs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from .bounds import least_left_out
from .eject import Ejection
from .exact import Exact, OutOfWork
from .fill import Filler
from .model import Assignment, Budget, Model, unplaced
from .state import PackingState

# A local search is not set up unless it has at least this much work for each waiting item.
LEAST_STEP = 50


class MostVms:
    """Holds the best packing so far and a bound on the best possible. Each method tries to bring them together."""

    def __init__(self, model: Model, start: Sequence[int | None], budget: Budget) -> None:
        self._model = model
        self.best = list(start)
        self._left_out = model.left_out(start)
        homeless = self._homeless(budget)
        self._items = [item for item in range(len(start)) if item not in homeless]
        self._homeless_vms = sum(model.items[item].vms for item in homeless)
        shapes = [model.items[item] for item in self._items]
        self._hosts = self._allowed_hosts(self._items)
        self._bound = self._homeless_vms + least_left_out(model, shapes, self._hosts)

    @property
    def settled(self) -> bool:
        return self._left_out <= self._bound

    @property
    def hopeless(self) -> bool:
        """Whether it is proved that some VM stays out, beyond those that no host would take anyway."""
        return self._bound > self._homeless_vms

    def top_up(self, budget: Budget) -> None:
        board = PackingState(self._model, self.best)
        board.top_up(self._hosts, budget)
        self._offer(board.assignment)

    def search_exactly(self, budget: Budget) -> None:
        with suppress(OutOfWork):
            exact = Exact(self._model, self._hosts, [], budget)
            while not self.settled:
                if found := exact.solve(left_out=self._bound):
                    self._offer(found)
                else:
                    self._bound += 1

    def refill(self, budget: Budget) -> None:
        for packing in Filler(self._model, self._items, self._small_hosts_first).packings(budget):
            self._offer(packing)
            if self.settled:
                return

    def refill_without_largest(self, budget: Budget) -> None:
        """If some must stay out, large ones spare the most room. Find by bisection how few of them will do."""
        shapes = self._model.items
        items = sorted(self._items, key=lambda item: shapes[item].size / shapes[item].vms, reverse=True)
        low, high = self._bound - self._homeless_vms, min(len(items), self._left_out - self._homeless_vms)
        while low < high and budget.left > 0:
            dropped = (low + high) // 2
            with budget.share(0.25) as part:
                packing = next(Filler(self._model, items[dropped:], self._small_hosts_first).packings(part))
            self._offer(packing)
            if all(packing[item] is not None for item in items[dropped:]):
                high = dropped
            else:
                low = dropped + 1

    def search_for_all(self, budget: Budget) -> None:
        """A local search in which every waiting item gets its turn."""
        self._search_locally(budget, Ejection.any_waiting)

    def search_for_more(self, budget: Budget) -> None:
        """A local search in which large items, and those that prove awkward, are left waiting."""
        self._search_locally(budget, Ejection.lightest_waiting)

    def _search_locally(self, budget: Budget, choose: Callable[[Ejection], int]) -> None:
        shapes = self._model.items
        pool = [item for item in self._items if self.best[item] is None]
        if budget.left < len(pool) * LEAST_STEP:
            return
        board = PackingState(self._model, self.best)
        # Where not every host can take part, those that the waiting items may use must.
        wanted = self._allowed_hosts(pool)
        hosts = board.roomiest(wanted) + board.roomiest(sorted(set(self._hosts).difference(wanted)))
        search = Ejection(board, hosts, pool, budget)
        while not self.settled and budget.left > 0:
            search.step(choose(search))
            budget.left -= len(search.pool) * 0.1
            if self._homeless_vms + sum(shapes[item].vms for item in search.pool) < self._left_out:
                budget.left -= len(shapes) * 0.06
                self._offer(board.assignment)

    @cached_property
    def _small_hosts_first(self) -> list[int]:
        """They have little choice, so they choose first."""
        return self._model.best_hosts_first(self._hosts, self._items)[::-1]

    def _offer(self, packing: Assignment) -> None:
        if (left_out := self._model.left_out(packing)) < self._left_out:
            self.best, self._left_out = list(packing), left_out

    def _homeless(self, budget: Budget) -> set[int]:
        """Items that no host would take even if it had no other, as far as the budget allows looking."""
        model, hosts = self._model, range(len(self._model.free))
        waiting = unplaced(self.best)
        refused = set()
        for shape in dict.fromkeys(model.items[item] for item in waiting):
            if budget.left <= 0:
                break
            home = next((host for host in hosts if model.accepts(host, shape)), None)
            budget.left -= 1 + (len(hosts) if home is None else home) * 0.2
            if home is None:
                refused.add(shape)
        return {item for item in waiting if model.items[item] in refused}

    def _allowed_hosts(self, items: Sequence[int]) -> list[int]:
        """The hosts that at least one of the items may use."""
        count, union = len(self._model.free), 0
        for allowed in {self._model.items[item].allowed for item in items}:
            if 0 not in allowed:
                return list(range(count))
            union |= int.from_bytes(allowed)
        return [host for host, allowed in enumerate(union.to_bytes(count)) if allowed]
