"""Relieves hosts on which work stalls, whatever their use.

No figure says how much a move will help, so a run takes a small step, and the next one has new figures. Pressure in a
VM's figures goes along with the VM. So each rule here rests only on where the VMs are, and ends when they have moved.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from ...analysis.heat import HOT_CPU, HOT_MEMORY
from ...fit.assignments import Bundle
from ...model.move_cost import move_cost
from .board import Board, Move
from .busy import Busy
from .effort import effort

_KEPT = 0.75  # of the stalling VMs that such hosts have on average, or of the average load
_TARGETS = 16
MOST_ROUNDS = 200  # of balancing and relieving by turns, which pursue different ends


class Stalls:
    def __init__(self, board: Board, busy: Busy, watermark: Fraction | None = None) -> None:
        self._board, self._busy = board, busy
        self._marks = (float(watermark), float(watermark)) if watermark else (HOT_MEMORY, HOT_CPU)
        self._hosts = {name: one for name, one in busy.measured.hosts.items() if one.pressure.stalls}
        self._vms = {id: one for id, one in busy.measured.vms.items() if id in board.vms and one.pressure.stalls}

    def admits(self, move: Move) -> bool:
        """A host that stalls takes no VM, unless it only has VMs that stalled, like this one on a host that is full."""
        target = move.target.name
        if target in self._hosts:
            return False
        if not (self._vms and self._stalling_on(target)):
            return True
        return any(vm.id in self._vms for vm in move.bundle) and max(self._busy.levels(move.source)) >= HOT_CPU

    def wants_relief(self, name: str) -> bool:
        own = self._hosts.get(name)
        left = own and (own.relieved or any(move.source == name for move in self._board.moves))
        return bool(own and not left) or bool(self._vms and self._stalling_on(name))

    def relieve(self) -> bool:
        """Moves one VM off each host that needs it, and says whether there was any."""
        board, start = self._board, len(self._board.moves)
        for name in [host.name for host in board.hosts if self.wants_relief(host.name)]:
            moves = (move for bundle in self._to_shed(name) for move in self._moves(bundle))
            if move := next(moves, None):
                board.make(move)
        return len(board.moves) > start

    def _stalling_on(self, name: str) -> list[str]:
        return [vm.id for vm in self._board.guests(name) if vm.id in self._vms]

    def _to_shed(self, name: str) -> list[Bundle]:
        """The bundles whose leaving would help, those that use most of what is short for their cost first."""
        board, busy, stalling = self._board, self._busy, self._stalling_on(name)
        figures = [self._vms[id] for id in stalling] or [self._hosts[name]]
        axis = 0 if all(one.pressure.stalls == ("memory",) for one in figures) else 1
        bundles = [one for one in board.balanced(name) if len(one) <= board.moves_left]
        if stalling:
            crowds = [count for count in Counter(board.vms[id].host for id in self._vms).values() if count > 1]
            usual = sum(busy.means(host.name)[axis] for host in board.hosts) / len(board.hosts)
            crowded = len(stalling) > max(_KEPT * sum(crowds) / max(len(crowds), 1), 1)
            loaded = busy.means(name)[axis] > _KEPT * usual
            counts = ((one, sum(vm.id in self._vms for vm in one)) for one in bundles)
            bundles = [one for one, count in counts if (crowded and count == 1) or (loaded and not count)]

        def worth(bundle: Bundle) -> float:
            use = busy.use(bundle)
            return (use.mean if axis else use.memory) / effort(move_cost(board.fleet, bundle), len(bundle))

        return sorted((one for one in bundles if worth(one) > 0), key=worth, reverse=True)

    def _moves(self, bundle: Bundle) -> Iterator[Move]:
        """To the coolest hosts that do not stall and would not be hot."""
        board, busy, use = self._board, self._busy, self._busy.use(bundle)
        stalled = self._hosts.keys() | {board.vms[id].host for id in self._vms}
        hosts = sorted(
            (one for one in board.hosts if one.name not in stalled), key=lambda one: max(busy.means(one.name))
        )
        for move in sorted((Move(bundle, host) for host in hosts[:_TARGETS]), key=lambda one: board.cost(one).rank):
            after = busy.levels(move.target.name, busy.on[move.target.name].plus(use))
            cool = all(level <= mark for level, mark in zip(after, self._marks, strict=True))
            if cool and board.keeps_spread(move) and board.fits(*move):
                yield move
