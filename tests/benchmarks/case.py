"""A planning problem in plain numbers, from which every planner's input is written."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

GIB = 1024

Size = tuple[int, ...]  # vCPUs, MiB of memory, and then MiB on each local storage
Move = tuple[str, str]  # a VM, and the host that it goes to


@dataclass(frozen=True)
class Host:
    size: Size
    zone: str = "z0"


@dataclass(frozen=True)
class Vm:
    size: Size
    host: str | None = None  # None for a VM that is to be placed
    apart: tuple[str, ...] = ()  # its anti-affinity groups
    spread: str | None = None  # the group that it is spread over the zones with


@dataclass(frozen=True)
class Case:
    hosts: dict[str, Host]
    vms: dict[str, Vm]
    drained: frozenset[str] = field(default_factory=frozenset)
    strategy: str = "spread"

    @cached_property
    def guests(self) -> dict[str | None, dict[str, Vm]]:
        guests = defaultdict(dict)
        for name, vm in self.vms.items():
            guests[vm.host][name] = vm
        return guests

    @property
    def waiting(self) -> dict[str, Vm]:
        """The VMs that need a host: new ones, and those on drained hosts."""
        return {name: vm for host in (None, *sorted(self.drained)) for name, vm in self.guests[host].items()}

    def free(self, host: str) -> list[int]:
        guests = self.guests[host].values()
        return [total - sum(vm.size[axis] for vm in guests) for axis, total in enumerate(self.hosts[host].size)]

    def draining(self, hosts) -> Case:
        return replace(self, drained=frozenset(hosts))

    def after(self, moves: list[Move]) -> Case:
        ends = dict(moves)
        return replace(self, vms={name: replace(vm, host=ends.get(name, vm.host)) for name, vm in self.vms.items()})

    def only(self, hosts) -> Case:
        """These hosts and their VMs. Every hard rule is about one host, so what holds here holds in the whole."""
        vms = {name: vm for host in hosts for name, vm in self.guests[host].items()}
        return replace(self, hosts={host: self.hosts[host] for host in hosts}, vms=vms)


def from_fleet(fleet: dict) -> Case:
    """The case for a fleet file that `clusters` made."""

    def size(record):
        return record["cpu"], int(record["memory"].removesuffix("GiB")) * GIB

    return Case(
        {host["name"]: Host(size(host), host["zone"]) for host in fleet["hosts"]},
        {vm["name"]: Vm(size(vm), vm["host"], tuple(vm.get("anti_affinity", ()))) for vm in fleet["vms"]},
    )
