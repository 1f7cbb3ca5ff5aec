"""Find some plan, and then wander from it to cheaper ones."""

from __future__ import annotations

from itertools import cycle
from math import inf

from .layout import NOWHERE, Guest, Layout
from .order import Record
from .push import Luck, Pusher

FIRST_PUSHES = 30  # for the first attempt at a plan, and four more for each item
MOVES_AN_ATTEMPT = (inf, 4, inf, 8)
UNTANGLINGS = 30
REPAIR_PUSHES = (6, 6, 10, 24)  # after a shake, one of these
MOST_LIFTED = 6  # by a shake, besides those in the way of the residents that it sends home

# How often a round of improvement does each of these.
WHOLE_HOST = 0.5  # sends back all who left one host, since they often left to let the same VM in
SECOND_RESIDENT = 0.3
UPHILL = 0.1  # accepts one move more than the record, to get out of a dead end


class Walk:
    def __init__(self, layout: Layout, record: Record) -> None:
        self.layout = layout
        self.record = record
        self.luck = Luck()
        self.pusher = Pusher(layout, self.luck)

    def find(self, deadline: int) -> None:
        """Start afresh until there is a plan, and at least once, since a plan on record may be a poor one.

        Attempts that may move any number of residents tend to end in moves that wait for each other, so they take
        turns with attempts that may move few.
        """
        layout = self.layout
        pushes = FIRST_PUSHES + 4 * len(layout.items)
        for most in cycle(MOVES_AN_ATTEMPT):
            layout.restore({})
            if self.pusher.settle(most, pushes, deadline):
                self._untangle(deadline)
            else:
                pushes += pushes // 16
            if self.record.plan or layout.work >= deadline:
                return

    def _untangle(self, deadline: int) -> None:
        """Offer the finished arrangement, and while its moves cannot be ordered, others like it with no more moves."""
        layout = self.layout
        if self.record.offer(layout):
            return
        tangled, moves = layout.save(), layout.moves
        for _ in range(UNTANGLINGS):
            layout.restore(tangled)
            self._shake()
            if self.pusher.settle(moves, self.luck.pick(REPAIR_PUSHES), deadline):
                if self.record.offer(layout):
                    return
                tangled, moves = layout.save(), layout.moves

    def improve(self, deadline: int, patience: int) -> None:
        """Undo a part of the plan and repair it, until no move has been saved for `patience` work a move."""
        layout, record = self.layout, self.record
        current, moves = record.arrangement, record.moves
        while record.moves and layout.work < min(deadline, record.found_at + patience * record.moves):
            layout.restore(current)
            self._shake()
            most = max(moves, record.moves + (self.luck.fraction() < UPHILL))
            repaired = self.pusher.settle(most, self.luck.pick(REPAIR_PUSHES), deadline)
            plan = record.offer(layout) if repaired else None
            if plan and plan.cost[0] <= most:
                current, moves = layout.save(), plan.cost[0]

    def _shake(self) -> None:
        layout, luck = self.layout, self.luck
        layout.work += 15
        returning = [luck.pick(layout.moved)]
        if luck.fraction() < WHOLE_HOST:
            returning = [vm for vm in layout.moved if vm.home == returning[0].home]
        if luck.fraction() < SECOND_RESIDENT:
            returning.append(luck.pick(layout.moved))
        for vm in returning:
            self._send_home(vm)
        away = layout.items + layout.moved
        for _ in range(luck.pick(range(1, MOST_LIFTED + 1))):
            self._unseat(luck.pick(away))

    def _send_home(self, vm: Guest) -> None:
        self._unseat(vm)
        for newcomer in self.layout.newcomers(vm.home):
            self.layout.lift(newcomer)
        self.layout.put(vm, vm.home)

    def _unseat(self, vm: Guest) -> None:
        if vm.host != NOWHERE:
            self.layout.lift(vm)
