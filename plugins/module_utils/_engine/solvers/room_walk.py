"""Find an arrangement by letting VMs push each other out, and then look for cheaper ones near it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import inf
from operator import mul
from typing import TypeVar

from .problem import dice
from .room_layout import NOWHERE, Layout, Shape, Vm
from .room_order import Record

T = TypeVar("T")

HOSTS_TRIED = 12
SETS_TRIED = 40
TROUBLE = 0.3
FADING = 0.7
STEPS = 12
NOISE = 0.3
BULK = 0.5
UPHILL = 0.1
FIRST_STEPS = 30
LIFT = 0.3
FIT_NOISE = 0.2


class Walk:
    def __init__(self, layout: Layout, record: Record) -> None:
        self.layout = layout
        self.record = record
        self.dice = dice()
        self.trouble: dict[Shape, float] = defaultdict(float)
        self.pushed: dict[Vm, float] = defaultdict(float)
        self.largest = max(vm.shape.size for vm in layout.items) or 1.0
        self.deadline = 0
        self._amounts: dict[int, list[int]] = {}

    def find(self, deadline: int) -> None:
        layout = self.layout
        self.deadline = deadline
        steps = FIRST_STEPS + 2 * len(layout.items)
        while not self.record.plan and layout.work < deadline:
            layout.restore({})
            if self._settle(inf, steps):
                self.record.offer(layout)
            else:
                steps += steps // 4
            layout.work += 10

    def improve(self, deadline: int, patience: int) -> None:
        layout, record = self.layout, self.record
        assert record.plan
        self.deadline = deadline
        current, moves = record.arrangement, record.plan.cost[0]
        while record.plan.moves and layout.work < min(deadline, record.found_at + patience):
            layout.restore(current)
            self._shake()
            most = max(moves, record.plan.cost[0] + (self._chance() < UPHILL))
            if self._settle(most, STEPS) and (plan := record.offer(layout)) and plan.cost[0] <= most:
                current, moves = layout.save(), plan.cost[0]

    def _shake(self) -> None:
        layout = self.layout
        first = self._pick(layout.moved)
        back = [vm for vm in layout.moved if vm.home == first.home] if self._chance() < 0.5 else [first]
        if self._chance() < 0.3:
            back = list(dict.fromkeys([*back, self._pick(layout.moved)]))
        for vm in back:
            if vm.host != NOWHERE:
                layout.lift(vm)
            for guest in [one for one in layout.guests(vm.home) if one.home != vm.home]:
                layout.lift(guest)
            layout.put(vm, vm.home)
        strangers = layout.items + layout.moved
        for _ in range(1 + int(self._chance() * LIFT * min(len(strangers), 20))):
            vm = self._pick(strangers)
            if vm.host != NOWHERE:
                layout.lift(vm)

    def _settle(self, most: float, steps: int) -> bool:
        layout = self.layout
        self.pushed.clear()
        for shape in self.trouble:
            self.trouble[shape] *= FADING
        while layout.waiting and layout.work < self.deadline:
            vm = max(layout.waiting, key=lambda vm: vm.shape.size)
            layout.work += 3 + len(layout.waiting) // 8
            if self._can_go_home(vm):
                layout.put(vm, vm.home)
            elif hosts := layout.fitting_hosts(vm):
                layout.put(vm, self._snuggest(vm, hosts))
            elif steps and self._push_in(vm, most - layout.moves):
                steps -= 1
            else:
                return False
        return not layout.waiting

    def _can_go_home(self, vm: Vm) -> bool:
        layout = self.layout
        if vm.home == NOWHERE or any(one.home != vm.home for one in layout.rivals(vm, vm.home)):
            return False
        left, kind = layout.room[vm.home] - vm.frees, layout.kinds[vm.home]
        tests = (one.shape.tests[kind] for one in layout.guests(vm.home) if one.home != vm.home)
        return all(left & test == test for test in tests)

    def _free(self, room: int) -> list[int]:
        if room not in self._amounts:
            self.layout.work += 1
            self._amounts[room] = self.layout.amounts(room)
        return self._amounts[room]

    def _snuggest(self, vm: Vm, hosts: list[int]) -> int:
        layout = self.layout
        if self._chance() < FIT_NOISE:
            return self._pick(hosts)
        layout.work += len(hosts)
        return min(hosts, key=lambda host: sum(map(mul, self._free(layout.room[host]), layout.scarcity)))

    def _lack(self, vm: Vm, host: int) -> float:
        layout = self.layout
        needs = vm.item.needs[layout.kinds[host]]
        return sum(
            (need - free) * worth
            for need, free, worth in zip(needs, self._free(layout.room[host]), layout.scarcity, strict=True)
            if need > free
        )

    def _push_in(self, vm: Vm, spare: float) -> bool:
        layout = self.layout
        self.trouble[vm.shape] += TROUBLE
        self.pushed[vm] += TROUBLE
        hosts = [host for host in layout.open_hosts(vm) if host != vm.home]
        layout.work += len(hosts)
        hosts.sort(key=lambda host: self._lack(vm, host))
        if len(hosts) > HOSTS_TRIED:
            hosts = hosts[: HOSTS_TRIED // 2] + [self._pick(hosts[HOSTS_TRIED // 2 :]) for _ in range(HOSTS_TRIED // 2)]
        best, limit = None, inf
        for host in hosts:
            noise = NOISE * self._chance()
            if found := self._cheapest(vm, host, spare, limit - noise):
                limit, best = found[0] + noise, (host, found[1])
        if best is None:
            return False
        for one in best[1]:
            layout.lift(one)
        layout.put(vm, best[0])
        return True

    def _price(self, vm: Vm) -> float:
        move = vm.item.vms if vm.host == vm.home else 0
        return move + 0.02 + BULK * vm.shape.size / self.largest + self.trouble[vm.shape] + self.pushed.get(vm, 0)

    def _cheapest(self, vm: Vm, host: int, spare: float, limit: float) -> tuple[float, Sequence[Vm]] | None:
        layout = self.layout
        kind = layout.kinds[host]
        test = vm.shape.tests[kind]
        rivals = layout.rivals(vm, host)
        spare -= sum(one.item.vms for one in rivals if one.home == host)
        guests = [one for one in layout.guests(host) if one not in rivals and (spare > 0 or one.home != host)]
        rows = [(one.shape.size, -price, one) for one in guests if (price := self._price(one)) < limit]
        rows.sort(key=lambda row: row[:2])
        at_most = list(accumulate(row[2].holds for row in rows))
        layout.work += 6 + len(guests)
        best = None
        tries = SETS_TRIED

        def extend(end: int, left: int, price: float, spare: float, chosen: tuple[Vm, ...]) -> None:
            nonlocal best, limit, tries
            if spare < 0 or price >= limit:
                return
            if left & test == test:
                best, limit = (price, chosen), price
                return
            tries -= 1
            last = None
            for place in range(end - 1, -1, -1):
                if tries <= 0 or (left + at_most[place]) & test != test:
                    return
                _, cost, one = rows[place]
                if (one.holds, one.home == host) != last:
                    last = one.holds, one.home == host
                    extend(place, left + one.holds, price - cost, spare - one.item.vms * last[1], (*chosen, one))

        left = layout.room[host] - vm.shape.needs[kind] + sum(one.holds for one in rivals)
        extend(len(rows), left, sum(map(self._price, rivals)), spare, tuple(rivals))
        layout.work += 3 * (SETS_TRIED - tries)
        return best

    def _chance(self) -> float:
        return next(self.dice) / (1 << 31)

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[next(self.dice) % len(choices)]
