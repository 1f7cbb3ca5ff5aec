"""A planner's working copy of who is where and what is left, with apply and undo."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from fractions import Fraction

from ..model import Fleet, Host, Names, Vm
from ..model.policy import Policy
from ..speed import altered
from . import resources
from .capacity import Account
from .groups import Group, Groups

_ONE = Fraction(1)


class Ledger:
    def __init__(self, fleet: Fleet, policy: Policy, newcomers: Iterable[Vm] = (), effort: float = 1.0) -> None:
        self.effort = effort  # the share of their usual work that the solvers may do
        self.fleet = fleet
        self.policy = policy
        self.groups = Groups(fleet, policy, newcomers)
        self.free = resources.room(fleet, policy)
        self.free_at_first = dict(self.free) if fleet.heat else {}  # when the hosts' load was measured
        self.has_hot_hosts = any(one.hot for one in fleet.heat.values())
        self.guests = Counter({host.name: host.unlisted.vms for host in fleet.hosts.values()})
        self.in_zone: dict[tuple[Group, str | None], int] = defaultdict(int)
        self._members: dict[Group, dict[str, list[Vm]]] = defaultdict(dict)
        self._staged: dict[Account, Counter[int | Fraction]] = defaultdict(Counter)
        self._boundaries: dict[str, Counter[Names]] = {}  # of the VMs on each host that takes theirs on
        self._overcommitted: dict[str, tuple[int, int]] = {}
        for vm in fleet.vms.values():
            for host in vm.hosts:
                self._enrol(vm, fleet.hosts[host], 1)

    def members(self, group: Group, host: Host) -> list[Vm]:
        return self._members[group].get(host.name, [])

    def members_by_host(self, group: Group) -> Mapping[str, list[Vm]]:
        return self._members[group]

    def host_count(self, group: Group) -> int:
        return len(self._members[group])

    def boundaries_on(self, host: Host) -> set[Names]:
        return set(+self._boundaries.get(host.name, Counter()))

    def overcommitted(self, host: Host) -> tuple[int, int]:
        """How much of the memory and the cpu that a host offers it does not have."""
        if (extra := self._overcommitted.get(host.name)) is None:
            if host.memory_overcommit == 1 == host.cpu_overcommit:  # the usual case, which is worth a short cut
                return self._overcommitted.setdefault(host.name, (0, 0))
            offered = resources.limits(self.policy, host)
            real = resources.limits(self.policy, altered(host, memory_overcommit=_ONE, cpu_overcommit=_ONE))
            memory, cpu = (
                max(int(offered.get(key, 0) - real.get(key, 0)), 0)
                for key in (("memory", host.name), ("cpu", host.name))
            )
            extra = self._overcommitted[host.name] = memory, cpu
        return extra

    def copy(self) -> Ledger:
        """A ledger to try something in. `become` keeps the outcome."""
        twin = copy(self)
        twin.free, twin.guests, twin.in_zone = self.free.copy(), self.guests.copy(), self.in_zone.copy()
        twin._members = defaultdict(dict, {group: hosts.copy() for group, hosts in self._members.items()})
        twin._staged = defaultdict(Counter, {account: sizes.copy() for account, sizes in self._staged.items()})
        twin._boundaries = {name: counts.copy() for name, counts in self._boundaries.items()}
        return twin

    def become(self, twin: Ledger) -> None:
        vars(self).update(vars(twin))

    def hosts_of(self, group: Group) -> list[str]:
        return sorted(self._members[group])

    def staged(self, account: Account) -> int | Fraction:
        """The space that must stay free for staging. Where it is short, copies are staged one at a time."""
        return max(+self._staged[account], default=0) if account in self._staged else 0

    def open(self, host: Host) -> None:
        """Lets VMs be tried on an empty host that the fleet does not have."""
        self.free.update(resources.limits(self.policy, host))
        self._overcommitted.pop(host.name, None)

    def take_in(self, hosts: Iterable[Host]) -> None:
        """Makes opened hosts part of the fleet, so that searches consider them."""
        self.fleet = self.fleet.with_hosts(hosts)

    def add(self, vm: Vm, host: Host) -> None:
        self._arrive(vm, host, 1)

    def undo_add(self, vm: Vm, host: Host) -> None:
        self._arrive(vm, host, -1)

    def lift(self, vm: Vm) -> None:
        """Takes a VM off the host where the fleet has it."""
        for account, amount in resources.credit(self.fleet, self.policy, vm).items():
            self.free[account] += amount
        self._enrol(vm, self.fleet.hosts[vm.host], -1)

    def change(self, old: Vm, new: Vm) -> None:
        """Books a VM's move, its resize or both."""
        for sign, amounts in zip((-1, 1), resources.change(self.fleet, self.policy, old, new), strict=True):
            for account, amount in amounts.items():
                self.free[account] += sign * amount
        self._enrol(old, self.fleet.hosts[old.host], -1)
        self._enrol(new, self.fleet.hosts[new.host], 1)

    def _arrive(self, vm: Vm, host: Host, sign: int) -> None:
        for account, amount in resources.claim(self.fleet, self.policy, vm, host).items():
            self.free[account] -= sign * amount
        for account, amount in resources.staging_claim(self.fleet, vm, host).items() if vm.staging else ():
            self._staged[account][amount] += sign
        self._enrol(vm, host, sign)

    def _enrol(self, vm: Vm, host: Host, sign: int) -> None:
        self.guests[host.name] += sign
        if host.purchase and host.takes_on_boundaries:
            self._boundaries.setdefault(host.name, Counter())[self.fleet.boundaries_of(vm)] += sign
        for group in self.groups.of(vm):
            self.in_zone[group, host.zone] += sign
            by_host = self._members[group]
            there = by_host.pop(host.name, None)
            others = [member for member in there if member.id != vm.id] if there else []
            if now_there := [*others, vm] if sign > 0 else others:
                by_host[host.name] = now_there
