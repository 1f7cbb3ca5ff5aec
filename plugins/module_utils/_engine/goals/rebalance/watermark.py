"""Brings the hosts whose measured load is above a watermark down to it, with few moves."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from ...fit.assignments import Bundle
from ...model import Host
from ...model.move_cost import move_cost
from .board import Board, Move
from .busy import Busy, Use
from .imbalance_score import NOTHING
from .stalls import MOST_ROUNDS, Stalls

_SLIGHT = 0.01  # a move that takes less off a host is made only if that brings the host down to the mark


class Watermark:
    def __init__(self, board: Board, busy: Busy, mark: Fraction) -> None:
        self._board, self._busy, self._mark = board, busy, float(mark)
        self._stalls = Stalls(board, busy, mark)

    def run(self) -> None:
        """It ends on a round that finds nothing, which is the round that a second run would begin with."""
        board = self._board
        for _ in range(MOST_ROUNDS):
            start = len(board.moves)
            for name in self._above():
                while move := self._best_from(name):
                    board.make(move)
            if len(board.moves) == start and not self._stalls.relieve():
                return

    def sources(self) -> list[str]:
        """The hosts that a VM might leave, whatever it uses."""
        return [*self._above(), *(host.name for host in self._board.hosts if self._stalls.wants_relief(host.name))]

    def _above(self) -> list[str]:
        """The worst first. Guesses for VMs without figures put no host above the mark."""
        excess = {host.name: self._excess(host.name, self._busy.on[host.name].sure) for host in self._board.hosts}
        return sorted((name for name in excess if excess[name]), key=lambda name: -excess[name])

    def _excess(self, host: str, use: Use) -> float:
        return sum(level - self._mark for level in self._busy.levels(host, use) if level > self._mark + NOTHING)

    def _best_from(self, source: str) -> Move | None:
        """The move that takes away most of the excess, and of those the cheapest."""
        board, busy, sure = self._board, self._busy, self._busy.on[source].sure
        if not (excess := self._excess(source, sure)):
            return None
        ranked = []
        for bundle in (one for one in board.balanced(source) if len(one) <= board.moves_left):
            use = busy.use(bundle)
            left = self._excess(source, sure.plus(use.sure, -1))
            if not left or excess - left >= min(_SLIGHT, excess / len(board.balanced(source))):
                cost = move_cost(board.fleet, bundle)
                rank = cost.restarts > 0, round((left - excess) / len(bundle), 6), cost.rank, use.mean
                ranked.append((rank, bundle, use))
        hosts = sorted(board.hosts, key=lambda host: max(busy.means(host.name)))
        ranked.sort(key=lambda one: one[0])
        return next((move for _, bundle, use in ranked for move in self._moves(bundle, use, hosts)), None)

    def _moves(self, bundle: Bundle, use: Use, coolest_first: list[Host]) -> Iterator[Move]:
        board, busy, mobility = self._board, self._busy, bundle[0].mobility
        if mobility.replicas or mobility.restart_only:
            coolest_first = sorted(coolest_first, key=lambda host: board.cost(Move(bundle, host)).rank)
        for host in coolest_first:
            move, there = Move(bundle, host), busy.on[host.name]
            if max(busy.means(host.name)) > self._mark or self._excess(host.name, there.plus(use)):
                continue
            if self._stalls.admits(move) and board.keeps_spread(move) and board.fits(*move):
                yield move
