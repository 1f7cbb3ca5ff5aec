"""Try every arrangement that could beat the record. Only small problems get to the end, which settles them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate

from .layout import Guest, Layout
from .order import Record


class Tree:
    """Gives the largest waiting VM each host in turn, with each set of residents whose leaving lets it in."""

    def __init__(self, layout: Layout, record: Record) -> None:
        self.layout = layout
        self.record = record
        self.met_an_arrangement = False
        self.deadline = 0

    def search(self, work: int) -> bool:
        """Whether it got to the end."""
        layout = self.layout
        layout.restore({})
        self.deadline = layout.work + work
        path = [self._branches()]
        while path and layout.work < self.deadline:
            if next(path[-1], None) is None:
                path.pop()
            elif layout.waiting:
                path.append(self._branches())
            else:
                self.met_an_arrangement = True
                self.record.offer(layout)
        return layout.work < self.deadline

    def _branches(self) -> Iterator[int]:
        """Leaves the layout in each branch in turn, and at last as it was."""
        layout = self.layout
        vm = layout.largest_waiting()
        fitting = set(layout.fitting_hosts(vm))
        layout.work += len(layout.open_hosts(vm)) // 4
        for host in sorted(fitting, key=lambda host: (layout.room[host], host)):
            if self._is_worth_going_on():
                yield from self._visit(vm, host)
        for host in layout.open_hosts(vm):
            if host != vm.home and host not in fitting and self._is_worth_going_on():
                yield from self._enter(vm, host)

    def _is_worth_going_on(self) -> bool:
        return self.layout.work < self.deadline and self.record.is_beaten_by(self.layout.cost)

    def _visit(self, vm: Guest, host: int) -> Iterator[int]:
        self.layout.put(vm, host)
        yield host
        self.layout.lift(vm)

    def _enter(self, vm: Guest, host: int) -> Iterator[int]:
        """Each way onto a host that is full, or that has a member of one of its groups."""
        layout = self.layout
        layout.work += 8
        rivals = layout.rivals(vm, host)
        if any(rival.home != host for rival in rivals):
            return
        for rival in rivals:
            layout.lift(rival)
        residents = sorted((one for one in layout.guests(host) if one.home == host), key=lambda one: one.shape.size)
        for _ in self._clearings(vm, host, residents):
            yield from self._visit(vm, host)
        for rival in rivals:
            layout.put(rival, host)

    def _clearings(self, vm: Guest, host: int, residents: Sequence[Guest]) -> Iterator[None]:
        """Lifts each set of the residents that makes room for the VM, the largest first."""
        layout = self.layout
        layout.work += 2 + len(residents) // 4
        if not self._is_worth_going_on():
            return
        kind = layout.kinds[host]
        left, test = layout.room[host] - vm.shape.needs[kind], vm.shape.tests[kind]
        if left & test == test:
            yield
            return
        at_most = list(accumulate(one.holds for one in residents))
        for place in reversed(range(len(residents))):
            if (left + at_most[place]) & test != test:
                return
            layout.lift(residents[place])
            yield from self._clearings(vm, host, residents[:place])
            layout.put(residents[place], host)
