"""An arrangement in the making: where each VM would end, and the room that this leaves.

The amounts of all resources are packed into one integer, so that one subtraction tests a fit. In a host's room each
field is offset by half its range, which leaves its top bit set exactly when the amount is not negative.
"""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from operator import attrgetter, mul

from ..problem import Item, Problem, Vector

NOWHERE = -1
FIELD = 64
TOP_BIT = 1 << FIELD - 1

# A shortlist has at least this many hosts, and between them this many times the room that the items need.
SHORTLIST = 128
AMPLE_ROOM = 5

# The VMs moved, and then the data copied.
Cost = tuple[int, int]


def pack(amounts: Vector) -> int:
    return sum(amount << FIELD * place for place, amount in enumerate(amounts))


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """What VMs of one size need. They all share one instance."""

    needs: tuple[int, ...]  # on each kind of host
    tests: tuple[int, ...]  # the top bits of the resources that it takes there. The others may stay overfull
    size: float  # all its needs as one figure, in which scarce resources count most


@dataclass(slots=True, eq=False)
class Guest:
    """An item or a resident."""

    index: int  # among the items, or among the residents
    item: Item
    shape: Shape
    home: int = NOWHERE  # where a resident starts
    frees: int = 0  # by leaving home
    host: int = NOWHERE
    holds: int = 0  # on that host


class Layout:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.kinds = problem.kinds
        self.hosts = range(len(problem.free))
        self.scarcity = _scarcity(problem)
        offset = pack((TOP_BIT,) * len(self.scarcity))
        self.room_at_first = [offset + pack(free) for free in problem.free]
        self.room = list(self.room_at_first)
        self.work = 0  # done by every search so far, in units of about a microsecond

        self._shape = cache(self._new_shape)
        self._pack = cache(pack)
        self._open_hosts = cache(self._find_open_hosts)
        self._shortlist = cache(self._make_shortlist)
        self._guests: dict[int, list[Guest]] = {}
        self._residents: list[list[int]] = [[] for _ in self.hosts]
        self.group_hosts_at_first: dict[int, list[int]] = defaultdict(list)
        for index, resident in enumerate(problem.residents):
            self._residents[resident.host].append(index)
            for group in resident.item.groups:
                self.group_hosts_at_first[group].append(resident.host)
        self._group_hosts = defaultdict(list, {key: list(hosts) for key, hosts in self.group_hosts_at_first.items()})

        self.items = [Guest(index, item, self._shape(tuple(item.needs))) for index, item in enumerate(problem.items)]
        self.waiting = list(self.items)  # the VMs that have no host
        self.moved: list[Guest] = []  # the residents that are not at home, waiting or not
        self.moves = 0
        self.data = 0

        worth = [max(0, sum(map(mul, free, self.scarcity))) for free in problem.free]
        self._roomiest_first = sorted(self.hosts, key=worth.__getitem__, reverse=True)
        totals = list(accumulate(sorted(worth, reverse=True)))
        ample = bisect(totals, AMPLE_ROOM * sum(vm.shape.size for vm in self.items))
        self.width = max(SHORTLIST, ample)  # how many of the roomiest hosts a VM looks at
        self.overlooked_hosts = False

    @property
    def cost(self) -> Cost:
        return self.moves, self.data

    def guests(self, host: int) -> list[Guest]:
        """The VMs on a host. They are made on demand, since a search of a large fleet looks into few hosts."""
        if host not in self._guests:
            self._guests[host] = [self._resident(index) for index in self._residents[host]]
            self.work += 3 * len(self._guests[host])
        return self._guests[host]

    def newcomers(self, host: int) -> list[Guest]:
        return [vm for vm in self.guests(host) if vm.home != host]

    def largest_waiting(self) -> Guest:
        self.work += 3 + len(self.waiting) // 12
        return max(self.waiting, key=attrgetter("shape.size"))

    def open_hosts(self, vm: Guest) -> list[int]:
        """The hosts that would take the VM if their guests made way. In a large fleet, only the promising ones."""
        return self._shortlist(vm.item.allowed, vm.item.groups, vm.shape, self.width)

    def fitting_hosts(self, vm: Guest) -> list[int]:
        """The hosts, its home aside, that can take the VM as they are."""
        hosts, room, kinds, needs, tests = self.open_hosts(vm), self.room, self.kinds, vm.shape.needs, vm.shape.tests
        self.work += 3 + len(hosts) // 5
        taken = {host for group in vm.item.groups for host in self._group_hosts[group]} | {vm.home}
        return [
            host
            for host in hosts
            if (room[host] - needs[kinds[host]]) & (test := tests[kinds[host]]) == test and host not in taken
        ]

    def rivals(self, vm: Guest, host: int) -> list[Guest]:
        """The guests that share a group with the VM."""
        groups = vm.item.groups
        if not groups or not any(host in self._group_hosts[group] for group in groups):
            return []
        return [one for one in self.guests(host) if one is not vm and not set(groups).isdisjoint(one.item.groups)]

    def amounts(self, room: int) -> list[int]:
        return [(room >> FIELD * place & 2 * TOP_BIT - 1) - TOP_BIT for place in range(len(self.scarcity))]

    def put(self, vm: Guest, host: int) -> None:
        """Give a waiting VM a host. At home, it is as if it had never left."""
        self.guests(host).append(vm)
        self.waiting.remove(vm)
        vm.host = host
        vm.holds = vm.frees if host == vm.home else vm.shape.needs[self.kinds[host]]
        self.room[host] -= vm.holds
        for group in vm.item.groups:
            self._group_hosts[group].append(host)
        if host == vm.home:
            self.moved.remove(vm)
            self.moves -= vm.item.vms
            self.data -= vm.item.data
        self.work += 2

    def lift(self, vm: Guest) -> None:
        """Take a VM off its host, to wait for another."""
        host, vm.host = vm.host, NOWHERE
        self._guests[host].remove(vm)
        self.waiting.append(vm)
        self.room[host] += vm.holds
        for group in vm.item.groups:
            self._group_hosts[group].remove(host)
        if host == vm.home:
            self.moved.append(vm)
            self.moves += vm.item.vms
            self.data += vm.item.data
        self.work += 2

    def save(self) -> dict[Guest, int]:
        return {vm: vm.host for vm in self.items + self.moved}

    def restore(self, saved: dict[Guest, int]) -> None:
        """Go back to a saved arrangement. An empty one is the start."""
        for vm in [*self.items, *self.moved, *saved]:
            host = saved.get(vm, vm.home)
            if vm.host not in (host, NOWHERE):
                self.lift(vm)
            if vm.host != host:
                self.put(vm, host)
        self.work += 5 + len(saved) // 2

    def _resident(self, index: int) -> Guest:
        resident = self.problem.residents[index]
        shape, frees = self._shape(tuple(resident.item.needs)), self._pack(resident.frees)
        return Guest(index, resident.item, shape, resident.host, frees, resident.host, frees)

    def _new_shape(self, needs: tuple[Vector, ...]) -> Shape:
        self.work += 5 * len(needs)
        tests = [pack(tuple(TOP_BIT if amount else 0 for amount in need)) for need in needs]
        size = sum(sum(map(mul, need, self.scarcity)) for need in needs) / len(needs)
        return Shape(tuple(map(pack, needs)), tuple(tests), size)

    def _find_open_hosts(self, allowed: bytes, groups: tuple[int, ...]) -> list[int]:
        barred = self.problem.barred
        self.work += len(self.hosts) // 12
        return [host for host in self._roomiest_first if allowed[host] and barred[host].isdisjoint(groups)]

    def _make_shortlist(self, allowed: bytes, groups: tuple[int, ...], shape: Shape, width: int) -> list[int]:
        """The roomiest hosts, and as many again of the others that have room for this shape at the start."""
        hosts, room, kinds = self._open_hosts(allowed, groups), self.room_at_first, self.kinds
        self.overlooked_hosts |= len(hosts) > width
        self.work += len(hosts) // 7
        fitting = [
            host
            for host in hosts[width:]
            if (room[host] - shape.needs[kinds[host]]) & (test := shape.tests[kinds[host]]) == test
        ]
        return hosts[:width] + fitting[:width]


def _scarcity(problem: Problem) -> list[float]:
    """What a unit of each resource is worth: the more of the free room the items want, the more."""
    worth = []
    for resource, amounts in enumerate(zip(*problem.free, strict=True)):
        free = sum(amount for amount in amounts if amount > 0)
        wanted = sum(max(need[resource] for need in item.needs) for item in problem.items)
        worth.append(wanted / max(free, wanted, 1) ** 2)
    return worth
