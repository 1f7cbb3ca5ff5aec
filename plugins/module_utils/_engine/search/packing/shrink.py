"""The search for a packing that uses the fewest optional hosts."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from .bounds import least_hosts
from .eject import Ejection
from .exact import Exact, OutOfWork
from .fill import Filler
from .model import Budget, Model
from .state import PackingState

# After this many steps for each item without success, the local search trades one of its hosts for a spare one.
PATIENCE = 4


class FewestHosts:
    """Holds the best packing so far and a bound on the best possible. Each method tries to bring them together."""

    def __init__(self, model: Model, start: Sequence[int], optional: Sequence[int]) -> None:
        self._model = model
        self._items = range(len(start))
        self._costly = set(optional)
        self._fixed = [host for host in range(len(model.free)) if host not in self._costly]
        self._optional = optional
        self.best = list(start)
        self._used = len(self._costly.intersection(start))
        self._bound = least_hosts(model, self._fixed, optional)
        # Where the local search starts. It can be a packing that only equals the best, but on better hosts.
        self._base = self.best

    @property
    def settled(self) -> bool:
        return self._used <= self._bound

    def search_exactly(self, budget: Budget) -> None:
        with suppress(OutOfWork):
            exact = Exact(self._model, self._fixed, self._optional, budget)
            while not self.settled:
                if found := exact.solve(hosts=self._bound):
                    self._offer(found)
                else:
                    self._bound += 1

    def refill(self, budget: Budget) -> None:
        # Small fixed hosts have little choice, so they choose first.
        fixed = self._model.best_hosts_first(self._fixed, self._items)[::-1]
        optional = self._model.best_hosts_first(self._optional, self._items)
        for packing in Filler(self._model, self._items, fixed + optional).packings(budget):
            self._offer(packing)
            if self.settled:
                return

    def search_locally(self, budget: Budget) -> None:
        """Empty the lightest host, find other hosts for its items, and repeat."""
        board = PackingState(self._model, self._base)
        hosts = [*board.roomiest(self._fixed), *board.roomiest(sorted(self._costly.intersection(self._base)))]
        search = Ejection(board, hosts, [], budget)
        while not self.settled and budget.left > 0 and (closable := self._closable(search)):
            search.close_lightest(closable)
            while not self._empty_pool(search, budget) and budget.left > 0:
                self._trade_host(search, budget)
            budget.left -= len(self._items) * 0.1
            self._offer(board.assignment)

    def _empty_pool(self, search: Ejection, budget: Budget) -> bool:
        limit = search.steps + PATIENCE * len(self._items)
        while search.pool and search.steps < limit and budget.left > 0:
            search.step(search.any_waiting())
        return not search.pool

    def _trade_host(self, search: Ejection, budget: Budget) -> None:
        """Perhaps the wrong host was closed: open the spare one that suits the pool best, and close another."""
        model, tenants = self._model, search.board.tenants
        budget.left -= 15 + len(self._optional) * 3
        hardest = model.items[max(search.pool, key=search.weights.__getitem__)]
        spare = [host for host in self._optional if host not in search.openings and not tenants[host]]
        suitable = [host for host in spare if model.accepts(host, hardest)]
        if suitable and (closable := self._closable(search)):
            search.open(model.best_hosts_first(suitable, search.pool)[0])
            search.close_lightest(closable)

    def _closable(self, search: Ejection) -> list[int]:
        return [host for host in search.openings if host in self._costly]

    def _offer(self, packing: Sequence[int | None]) -> None:
        hosts = [host for host in packing if host is not None]
        used = len(self._costly.intersection(hosts))
        if len(hosts) == len(packing) and used <= self._used:
            self._base = hosts
            if used < self._used:
                self.best, self._used = hosts, used
