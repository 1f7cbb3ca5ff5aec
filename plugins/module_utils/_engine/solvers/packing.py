"""Packing: a host for as many VMs as possible, or as few hosts as possible for all of them."""

from __future__ import annotations

from collections.abc import Sequence

from .pack_board import Board
from .pack_bounds import least_hosts, least_left_out
from .pack_eject import Ejection
from .pack_model import Budget, Model
from .problem import Problem


def fit_all(problem: Problem, start: Sequence[int | None], effort: float = 1.0) -> list[int | None]:
    """An assignment that places as many VMs as can be found, and never fewer than `start`."""
    if None not in start or not problem.free:
        return list(start)
    model, budget = Model(problem), _budget(len(start), effort)
    hosts = range(len(problem.free))
    board = Board(model, start)
    board.first_fit([item for item, host in enumerate(start) if host is None], hosts, budget)
    bound = least_left_out(problem, model, range(len(start)), hosts)
    best = list(board.assignment)
    search = Ejection(board, hosts, [item for item, host in enumerate(best) if host is None], budget)
    fewest = model.left_out(best)
    while fewest > bound and budget.left > 0:
        search.step()
        if (left := sum(model.items[item].vms for item in search.pool)) < fewest:
            best, fewest = list(board.assignment), left
    return best


def fewest_hosts(problem: Problem, start: Sequence[int], optional: Sequence[int], effort: float = 1.0) -> list[int]:
    """An assignment that uses as few optional hosts as can be found, or `start` if none is better."""
    best, costly = list(start), set(optional)
    if costly.isdisjoint(start):
        return best
    model, budget = Model(problem), _budget(len(start), effort)
    fixed = [host for host in range(len(problem.free)) if host not in costly]
    bound = least_hosts(problem, model, fixed, optional)
    board = Board(model, start)
    search = Ejection(board, [*fixed, *sorted(costly.intersection(start))], [], budget)
    while budget.left > 0:
        if search.pool:
            search.step()
            continue
        best = [host for host in board.assignment if host is not None]
        used = [host for host in search.openings if host in costly]
        if len(used) <= bound:
            break
        search.close(min(used, key=lambda host: sum(search.weights[item] for item in board.tenants[host])))
    return best if len(costly.intersection(best)) < len(costly.intersection(start)) else list(start)


def _budget(items: int, effort: float) -> Budget:
    return Budget(effort * min(2_000 + 140 * items**2, 1_400_000, 1_400_000_000 / items))
