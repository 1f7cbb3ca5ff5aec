"""Packing: a host for as many VMs as possible, or as few hosts as possible for all of them.

Three methods take turns, until a packing meets a bound (bounds.py) or the budget is spent: a complete search for
small problems (exact.py), packing from scratch (fill.py) and a local search (eject.py). fit.py and
shrink.py apply them to the two goals; this file decides their order and their shares of the budget.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..problem import Problem
from .fit import MostVms
from .model import Budget, Model
from .shrink import FewestHosts

# The most work for any batch, and the most once it is proved that not all of it fits.
MOST_WORK = 850_000
HOPELESS_WORK = 150_000
# Beyond this many items, setting a method up is much of its cost.
HUGE = 3_000


def fit_all(problem: Problem, start: Sequence[int | None], effort: float = 1.0) -> list[int | None]:
    """An assignment that places as many VMs as can be found, and never fewer than `start`, which may have gaps."""
    if None not in start or not problem.free:
        return list(start)
    budget = _budget(len(start), effort)
    with budget.share(0.1) as part:
        search = MostVms(Model(problem), start, part)
    _run(search, search.top_up, budget, 0.1)
    # A local search goes first because it keeps most of the start. A huge batch has no time for a second one.
    first_look = 0.05 if len(start) <= HUGE else 0.6
    _run(search, search.search_for_more if search.hopeless else search.search_for_all, budget, first_look)
    _run(search, search.search_exactly, budget, _exact_share(len(start)))
    if search.hopeless:
        budget.left = min(budget.left, HOPELESS_WORK * effort)
    else:
        _run(search, search.refill, budget, _refill_share(len(start)) / 2)
        _run(search, search.search_for_all, budget, 0.7)
    _run(search, search.refill_without_largest, budget, 0.6)
    _run(search, search.search_for_more, budget, 1)
    return search.best


def fewest_hosts(problem: Problem, start: Sequence[int], optional: Sequence[int], effort: float = 1.0) -> list[int]:
    """An assignment that uses as few of the optional hosts as can be found, or `start` if none is better."""
    if set(optional).isdisjoint(start):
        return list(start)
    budget = _budget(len(start), effort)
    search = FewestHosts(Model(problem), start, optional)
    _run(search, search.search_exactly, budget, _exact_share(len(start)))
    _run(search, search.refill, budget, _refill_share(len(start)))
    _run(search, search.search_locally, budget, 1)
    return search.best


def _run(search: MostVms | FewestHosts, method: Callable[[Budget], None], budget: Budget, fraction: float) -> None:
    if not search.settled and budget.left * fraction > 0:
        with budget.share(fraction) as part:
            method(part)


def _budget(items: int, effort: float) -> Budget:
    """Small batches should feel instant. Huge ones gain little from a search, and have used their time already."""
    return Budget(effort * min(max(15_000, 120 * items**2), MOST_WORK, MOST_WORK * 1_000 / items))


def _exact_share(items: int) -> float:
    """The complete search gets the more of the budget, the likelier it is to finish."""
    if items > 130:
        return 0
    return 0.8 if items <= 16 else 0.15


def _refill_share(items: int) -> float:
    """The local search improves one host at a time, which is too slow for thousands."""
    return 0.6 if items <= HUGE else 1
