"""Which of the hosts that fit is best. Lower keys win, and a tie keeps the order given, which in a fleet is by name."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from operator import sub

from ..fit.groups import Group
from ..fit.ledger import Ledger
from ..fit.resources import capacity_of, limits
from ..model import Host, Vm
from ..model.host_heat import HostHeat

Key = tuple[float | Fraction, ...]

# What a VM that has just been given a host is taken to use of its cores. It is taken to use all its memory.
_EXPECTED_CPU = 0.5


def ranked(ledger: Ledger, hosts: Sequence[Host], vms: Sequence[Vm], strategy: str) -> list[Host]:
    """The hosts, best first, for VMs that land together."""
    preferences = Preferences(ledger, vms)
    replicated = [vm for vm in vms if vm.mobility.replicas]

    def rank(host: Host) -> tuple[object, ...]:
        full_copies = sum(host.name not in vm.mobility.replicas for vm in replicated) if replicated else 0
        return preferences.of(host), full_copies, standing(ledger, host, vms[0], strategy)

    return sorted(hosts, key=rank)


def standing(ledger: Ledger, host: Host, vm: Vm, strategy: str) -> tuple[int, Key, bool, bool]:
    """The part of a host's rank that no group has a say in."""
    last_resort = 2 if host.pending else int(ledger.has_hot_hosts and is_hot(ledger, host))
    return last_resort, _by_strategy(ledger, host, vm, strategy), not host.managed, host.on_demand


def is_hot(ledger: Ledger, host: Host) -> bool:
    return (found := ledger.fleet.heat.get(host.name)) is not None and found.hot


class Preferences:
    """What the groups of some VMs think of a host. It comes before `standing`."""

    def __init__(self, ledger: Ledger, vms: Sequence[Vm], groups: Sequence[Group] = ()) -> None:
        self._ledger = ledger
        self.groups = groups or list({group: None for vm in vms for group in ledger.groups.of(vm)})
        self._apart: list[Group] = []
        kinds: dict[str, list[Group]] = {"affinity": [], "control_plane": [], "spread_groups": []}
        for group in self.groups:
            kinds.get(group.kind, []).append(group)
            if ledger.groups.keeps_apart(group):
                self._apart.append(group)
        self._mates, self._planes, self._spreads = kinds.values()

    @property
    def counts_zones(self) -> bool:
        return bool(self._planes or self._spreads)

    @property
    def draws_to_mates(self) -> bool:
        return any(map(self._ledger.host_count, self._mates))

    def of(self, host: Host) -> Key:
        if not self.groups:
            return ()
        (apart, planes, spreads), zone = self.on_host(host), self.in_zone(host.zone)
        # Members that must be kept apart matter only under `colocate`.
        return apart, -self._count(self._mates, host), zone[0], planes, zone[1], spreads

    def on_host(self, host: Host) -> tuple[int, int, int]:
        return self._count(self._apart, host), self._count(self._planes, host), self._count(self._spreads, host)

    def in_zone(self, zone: str | None) -> tuple[int, int]:
        counts, planes, spreads = self._ledger.in_zone, 0, 0
        for group in self._planes:
            planes += counts.get((group, zone), 0)
        for group in self._spreads:
            spreads += counts.get((group, zone), 0)
        return planes, spreads

    def _count(self, groups: Sequence[Group], host: Host) -> int:
        count = 0
        for group in groups:
            count += len(self._ledger.members(group, host))
        return count


def _by_strategy(ledger: Ledger, host: Host, vm: Vm, strategy: str) -> Key:
    left = capacity_of(host).room_left(ledger.free, host, vm)
    # A ratio says what is allowed. It makes no host roomier than one that really has more.
    most_room = tuple(map(sub, ledger.overcommitted(host), left))
    guests = ledger.guests[host.name]
    if strategy == "fewest_vms":
        return (guests, *most_room)
    if strategy == "pack":
        # Fill the fullest host in use. When another must be opened, the largest postpones the next.
        return (0, *left) if guests else (1, *most_room)
    if strategy == "coolest" and ledger.fleet.heat:
        return (_expected_load(ledger, host), *most_room)
    return most_room


def _expected_load(ledger: Ledger, host: Host) -> float:
    """The share of its scarcer resource. Arrivals count, or a whole batch would go to the one coolest host.

    On a host without figures, every VM counts as an arrival.
    """
    if not (host.cpu and host.memory and capacity_of(host).sized):
        return 0
    measured = ledger.fleet.heat.get(host.name)
    start = ledger.free_at_first if measured else limits(ledger.policy, host)
    cpu, memory = (start[key, host.name] - ledger.free[key, host.name] for key in ("cpu", "memory"))
    base = measured or HostHeat()
    return max(base.cpu / 100 + _EXPECTED_CPU * cpu / host.cpu, base.memory / 100 + float(memory / host.memory))
