"""Give every waiting VM a host, by letting those that fit nowhere push others out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from heapq import nsmallest
from operator import mul
from typing import TypeVar

from ..problem import dice
from .eviction import Eviction
from .layout import NOWHERE, Guest, Layout, Shape

T = TypeVar("T")

# What it costs to push a guest out, where one extra move costs 1.
BOTHER = 0.02  # for any guest
BULK = 0.5  # for being as large as the largest item
DISK = 0.6  # for having nothing but local disks to copy
TROUBLE = 0.3  # for each time that it, or a VM of its size, fitted nowhere. This is what ends circles
FADING = 0.7  # the share of a size's trouble that the next attempt remembers
NOISE = 0.3  # the most that chance adds to a host's price

LIKELY_HOSTS = 3  # a push looks at those that lack the least room
OTHER_HOSTS = 3  # and at some by chance
LOOSE_FITS = 0.08  # how often a VM takes any host that it fits, rather than the snuggest


class Luck:
    def __init__(self) -> None:
        self._dice = dice()

    def fraction(self) -> float:
        return next(self._dice) / (1 << 31)

    def pick(self, choices: Sequence[T]) -> T:
        return choices[next(self._dice) % len(choices)]


class Pusher:
    def __init__(self, layout: Layout, luck: Luck) -> None:
        self.layout = layout
        self.luck = luck
        self._largest = max(vm.shape.size for vm in layout.items) or 1.0
        self._shape_trouble: dict[Shape, float] = defaultdict(float)
        self._vm_trouble: dict[Guest, float] = {}
        # Few hosts change between two looks at them all.
        self._worth = cache(self._weigh_room)
        self._lack = cache(self._weigh_lack)

    def settle(self, most_moves: float, pushes: int, deadline: int) -> bool:
        """Whether every VM got a host within these limits."""
        layout = self.layout
        self._vm_trouble.clear()
        for shape in self._shape_trouble:
            self._shape_trouble[shape] *= FADING
        layout.work += 10 + len(self._shape_trouble) // 8
        while layout.waiting and layout.work < deadline:
            vm = layout.largest_waiting()
            if self._can_go_home(vm):
                layout.put(vm, vm.home)
            elif hosts := layout.fitting_hosts(vm):
                layout.put(vm, self._snuggest(hosts))
            elif pushes and self._push_in(vm, most_moves - layout.moves):
                pushes -= 1
            else:
                return False
        return not layout.waiting

    def _can_go_home(self, vm: Guest) -> bool:
        """Only newcomers can object, since the others lived with it before."""
        layout, home = self.layout, vm.home
        if home == NOWHERE or any(one.home != home for one in layout.rivals(vm, home)):
            return False
        layout.work += 3
        left = layout.room[home] - vm.frees
        tests = (one.shape.tests[layout.kinds[home]] for one in layout.newcomers(home))
        return all(left & test == test for test in tests)

    def _snuggest(self, hosts: list[int]) -> int:
        if self.luck.fraction() < LOOSE_FITS:
            return self.luck.pick(hosts)
        room = self.layout.room
        self.layout.work += 2 + len(hosts) // 4
        return min(hosts, key=lambda host: self._worth(room[host]))

    def _push_in(self, vm: Guest, spare_moves: float) -> bool:
        self._shape_trouble[vm.shape] += TROUBLE
        self._vm_trouble[vm] = self._vm_trouble.get(vm, 0) + TROUBLE
        eviction = Eviction(self.layout, vm, self._price, spare_moves)
        for host in self._hosts_to_try(vm):
            eviction.consider(host, NOISE * self.luck.fraction())
        if eviction.best is None:
            return False
        host, guests = eviction.best
        for guest in guests:
            self.layout.lift(guest)
        self.layout.put(vm, host)
        return True

    def _hosts_to_try(self, vm: Guest) -> list[int]:
        layout, needs = self.layout, vm.shape.needs
        hosts = [host for host in layout.open_hosts(vm) if host != vm.home]
        layout.work += 15 + len(hosts) // 2
        likely = nsmallest(
            LIKELY_HOSTS, hosts, key=lambda host: self._lack(layout.room[host] - needs[layout.kinds[host]])
        )
        others = [host for host in hosts if host not in likely]
        if len(others) > OTHER_HOSTS:
            others = [self.luck.pick(others) for _ in range(OTHER_HOSTS)]
        return list(dict.fromkeys(likely + others))

    def _price(self, vm: Guest) -> float:
        moves = vm.item.vms if vm.host == vm.home else 0
        disk = DISK * vm.item.disk / vm.item.data if moves and vm.item.disk else 0
        trouble = self._shape_trouble[vm.shape] + self._vm_trouble.get(vm, 0)
        return moves + disk + BOTHER + BULK * vm.shape.size / self._largest + trouble

    def _weigh_room(self, room: int) -> float:
        self.layout.work += 3
        return float(sum(map(mul, self.layout.amounts(room), self.layout.scarcity)))

    def _weigh_lack(self, room: int) -> float:
        self.layout.work += 3
        amounts = zip(self.layout.amounts(room), self.layout.scarcity, strict=True)
        return sum(-amount * worth for amount, worth in amounts if amount < 0)
