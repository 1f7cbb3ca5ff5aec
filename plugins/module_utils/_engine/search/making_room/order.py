"""Turn an arrangement into moves that each fit when they run."""

from __future__ import annotations

from dataclasses import dataclass

from ..problem import Vector
from .layout import Cost, Guest, Layout, pack


@dataclass(frozen=True)
class Solution:
    cost: Cost
    hosts: list[int]  # of each item
    moves: list[tuple[int, int]]


def plan_for(layout: Layout) -> Solution | None:
    """The way to a finished arrangement, or None if its moves wait for each other and no stopover is found."""
    layout.work += 15 + 4 * len(layout.moved) + len(layout.items) // 4
    traffic = _Traffic(layout)
    while traffic.pending:
        if not (traffic.advance() or traffic.stop_over()):
            return None
    cost = sum(vm.item.vms for vm, _ in traffic.moves), sum(vm.item.data for vm, _ in traffic.moves)
    return Solution(cost, [vm.host for vm in layout.items], [(vm.index, host) for vm, host in traffic.moves])


class _Traffic:
    """The hosts as they are between two moves."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.room = list(layout.room_at_first)
        groups = {group for vm in layout.moved for group in vm.item.groups}
        self.group_hosts = {group: list(layout.group_hosts_at_first[group]) for group in groups}
        # Where each VM with a move to make is now, and what it will free there. Large ones get the room first.
        self.pending = {vm: (vm.home, vm.frees) for vm in sorted(layout.moved, key=lambda vm: -vm.shape.size)}
        self.moves: list[tuple[Guest, int]] = []

    def advance(self) -> bool:
        """Send on some VM whose target is ready for it."""
        self.layout.work += 3 + 2 * len(self.pending)
        ready = [vm for vm in self.pending if self._fits(vm, vm.host)]
        # A host that nobody has yet to leave has room for all who come, so a move to it is in nobody's way.
        sources = {host for host, _ in self.pending.values()}
        harmless = [vm for vm in ready if vm.host not in sources]
        for vm in harmless or sorted(ready, key=lambda vm: not self._unblocks(vm))[:1]:
            self._move(vm, vm.host)
            del self.pending[vm]
        return bool(ready)

    def stop_over(self) -> bool:
        """Break a circle of VMs that wait for each other, by parking one on a third host."""
        targets = {vm.host for vm in self.pending}
        in_the_way = [vm for vm, (host, _) in self.pending.items() if host == vm.home and host in targets]
        for vm in sorted(in_the_way, key=lambda vm: (not self._unblocks(vm), vm.item.vms, vm.item.data)):
            hosts = self.layout.open_hosts(vm)
            self.layout.work += 2 + len(hosts)
            for host in sorted(hosts, key=targets.__contains__):
                if host != vm.home and self._fits(vm, host) and self._can_spare(vm, host):
                    self._move(vm, host)
                    self.pending[vm] = host, pack(self._frees_after_stopover(vm, host))
                    return True
        return False

    def _fits(self, vm: Guest, host: int, gained: int = 0) -> bool:
        kind = self.layout.kinds[host]
        test = vm.shape.tests[kind]
        has_room = (self.room[host] + gained - vm.shape.needs[kind]) & test == test
        return has_room and not any(host in self.group_hosts[group] for group in vm.item.groups)

    def _unblocks(self, vm: Guest) -> bool:
        """Whether the room that it leaves lets another VM in."""
        host, frees = self.pending[vm]
        self.layout.work += 1 + len(self.pending) // 8
        return any(one.host == host and self._fits(one, host, frees) for one in self.pending)

    def _move(self, vm: Guest, target: int) -> None:
        source, frees = self.pending[vm]
        self.room[target] -= vm.shape.needs[self.layout.kinds[target]]
        self.room[source] += frees
        for group in vm.item.groups:
            self.group_hosts[group].remove(source)
            self.group_hosts[group].append(target)
        self.moves.append((vm, target))

    def _frees_after_stopover(self, vm: Guest, host: int) -> Vector:
        """A VM that gives back less than it needs at home is not trusted to give back more elsewhere."""
        kinds, needs = self.layout.kinds, vm.item.needs
        amounts = zip(
            self.layout.problem.residents[vm.index].frees, needs[kinds[vm.home]], needs[kinds[host]], strict=True
        )
        return tuple(taken if frees >= at_home else min(frees, taken) for frees, at_home, taken in amounts)

    def _can_spare(self, vm: Guest, host: int) -> bool:
        """Whether the host has room in the end, despite all that stopovers may leave behind on it."""
        left = self.layout.amounts(self.layout.room[host])
        visitors = [one for one, target in self.moves if target == host != one.host]
        for one in [*visitors, vm]:
            taken, freed = one.item.needs[self.layout.kinds[host]], self._frees_after_stopover(one, host)
            for resource in range(len(left)):
                left[resource] -= taken[resource] - freed[resource]
                if taken[resource] > freed[resource] and left[resource] < 0:
                    return False
        return True


class Record:
    """The best plan that any search has found."""

    def __init__(self) -> None:
        self.plan: Solution | None = None
        self.arrangement: dict[Guest, int] = {}
        self.found_at = 0  # the work done when the number of moves last fell

    @property
    def moves(self) -> int:
        return self.plan.cost[0] if self.plan else 0

    def is_beaten_by(self, cost: Cost) -> bool:
        return self.plan is None or cost < self.plan.cost

    def offer(self, layout: Layout) -> Solution | None:
        """The plan for a finished arrangement, which is kept if it is the best so far."""
        plan = plan_for(layout)
        if plan and self.is_beaten_by(plan.cost):
            if self.plan is None or plan.cost[0] < self.moves:
                self.found_at = layout.work
            self.plan, self.arrangement = plan, layout.save()
        return plan
