"""Empties as many hosts as it can: the lightest first, and then by trying whole sets of hosts at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, islice

from ...fit.groups import Group
from ...model.move_cost import move_cost
from ...search.batches import hardest_first, search
from .board import Board, Move

_SETS_TIMES_HOSTS = 25_000  # bounds the sets that are looked at,
_SOLVED_TIMES_VMS = 4_000  # and of those whose sums work out, the ones that are searched
_MOST_SOLVED = 40
_EFFORT = 0.02


def vacate(board: Board, capped: bool, acceptable: Callable[[Board], bool]) -> None:
    """It ends on a round that finds nothing, which is the round that a second run would begin with.

    `acceptable` is asked each time that hosts have been emptied.
    """
    board.ledger.effort = _EFFORT
    while _Round(board, capped, acceptable).run():
        board.straighten()


def can_be_emptied(board: Board, host: str) -> bool:
    """Whether all that takes room on it may move. That includes VMs that are not listed, or are on their way there."""
    return sum(map(len, board.movable(host))) == board.ledger.guests[host]


class _Round:
    def __init__(self, board: Board, capped: bool, acceptable: Callable[[Board], bool]) -> None:
        self._board = board
        self._acceptable = acceptable
        self._start = len(board.moves)
        guests, used = board.ledger.guests, board.loads.used
        names = [host.name for host in board.hosts if can_be_emptied(board, host.name)]
        # Where moves are scarce, the hosts that take fewest come first.
        counts = {name: guests[name] if capped else bool(guests[name]) for name in names}
        disks = {name: move_cost(board.fleet, board.guests(name)).copies.disk for name in names}
        self._names = sorted(names, key=lambda name: (counts[name], used[name][0] + disks[name], used[name]))
        self._searches = min(_MOST_SOLVED, _SOLVED_TIMES_VMS // max(len(board.vms), 1))

    def run(self) -> bool:
        board = self._board
        for name in self._names:
            self._empty(name)
        while self._searches:
            wanted, best = sum(not board.ledger.guests[name] for name in self._names) + 1, board.back_to(self._start)
            if not any(map(self._empty_together, self._likely_sets(wanted))):
                board.redo(best)
                break
        return len(board.moves) > self._start

    def _empty(self, name: str) -> None:
        board, start = self._board, len(self._board.moves)
        if board.ledger.guests[name] > board.moves_left or not can_be_emptied(board, name):
            return
        for bundle in sorted(board.movable(name), key=hardest_first):
            if not (move := next(board.options(bundle, keeping_spread=True, in_use_only=True), None)):
                board.back_to(start)
                return
            board.make(move)
        if len(board.moves) > start and not self._acceptable(board):
            board.back_to(start)

    def _likely_sets(self, count: int) -> Iterator[Sequence[str]]:
        """Sets of hosts to end empty, whose VMs the others have room for in all. An empty host may be left out."""
        board, loads = self._board, self._board.loads
        free = {
            name: [max(limit - used, 0) for limit, used in zip(loads.limit[name], loads.used[name], strict=True)]
            for name in board.in_play
        }
        in_all = [sum(room[axis] for room in free.values()) for axis in (0, 1)]
        weights = {name: loads.weight(board.guests(name)) for name in self._names}
        for names in islice(combinations(self._names, count), _SETS_TIMES_HOSTS // count):
            if not self._searches:
                return
            roomy = all(
                sum(weights[name][axis] + free[name][axis] for name in names) <= in_all[axis] for axis in (0, 1)
            )
            if roomy and sum(board.ledger.guests[name] for name in names) <= board.moves_left:
                self._searches -= 1
                yield names

    def _empty_together(self, names: Sequence[str]) -> bool:
        board, trial = self._board, self._board.ledger.copy()
        waiting = [bundle for name in names for bundle in board.movable(name)]
        for vm in (vm for bundle in waiting for vm in bundle):
            trial.lift(vm)
        landed = search(trial, waiting, board.movers.consents, [host for host in board.hosts if host.name not in names])
        if len(landed) < len(waiting):
            return False
        groups = sorted({group for bundle in waiting for group in board.spread_groups(bundle)})
        before = list(self._crowding(groups))
        board.redo([Move(*pair) for pair in landed])
        spread = all(now <= then for now, then in zip(self._crowding(groups), before, strict=True))
        if spread and not board.objection() and self._acceptable(board):
            return True
        board.back_to(self._start)
        return False

    def _crowding(self, groups: Iterable[Group]) -> Iterator[int]:
        """For each group, a figure that grows as its members share hosts, and one that grows as they share zones."""
        for group in groups:
            on_host = {name: len(vms) for name, vms in self._board.ledger.members_by_host(group).items()}
            in_zone = Counter(self._board.fleet.hosts[name].zone for name in Counter(on_host).elements())
            yield from (sum(count**2 for count in counts.values()) for counts in (on_host, in_zone))
