"""How much of each host each of its VMs takes, by the same accounts that the fit check keeps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from ..fit import resources
from ..fit.capacity import Amount, Amounts
from ..fit.resources import capacity_of
from ..fit.slots import free_slots, slots_of_hardware
from ..model import Fleet, Host, Load, Vm
from ..model.policy import Policy

Slots = Mapping[str, Mapping[str, Amount]]  # by host, how many of each instance type it holds when it is empty


@dataclass(frozen=True)
class Occupancy:
    """Amounts are memory or, on a host with slots, shares of the host."""

    vms: Sequence[tuple[Vm, Amount]]
    limit: Amount
    used: Amount  # with what is not a listed VM's, such as the room kept for a move that is under way
    cpu_limit: int = 0
    cpu_used: int = 0


def occupancies(fleet: Fleet, policy: Policy, slots: Slots) -> dict[str, Occupancy]:
    free, guests = resources.room(fleet, policy), _guests(fleet)
    return {
        name: _by_memory(fleet, policy, host, guests[name], free)
        if capacity_of(host).sized
        else _by_slots(fleet, policy, host, guests[name], slots[name])
        for name, host in fleet.hosts.items()
    }


def takes_room(fleet: Fleet, policy: Policy, vm: Vm) -> bool:
    """A stopped VM may take none."""
    return ("memory", vm.host) in resources.claim(fleet, policy, vm, Host(vm.host))


def slots_of_empty_hosts(fleet: Fleet, policy: Policy) -> Slots:
    guests = _guests(fleet)
    return {
        name: _when_empty(host, [vm.instance_type or "" for vm in guests[name] if takes_room(fleet, policy, vm)])
        for name, host in fleet.hosts.items()
        if not capacity_of(host).sized
    }


def _when_empty(host: Host, types: Sequence[str]) -> Mapping[str, Amount]:
    """As the hardware says. For other types it is worked out from what is free and what is there."""
    free = free_slots(host)
    if all(map(free.get, types)):
        growth = 1 + sum(Fraction(1, free[kind]) for kind in types)
        guessed: dict[str, Amount] = {kind: count * growth for kind, count in free.items()}
    else:
        guessed = {kind: free.get(kind, 0) + len(types) for kind in (*free, *types)}
    return guessed | {kind: count for kind, count in slots_of_hardware(host).items() if count}


def _guests(fleet: Fleet) -> dict[str, list[Vm]]:
    guests = defaultdict(list)
    for vm in fleet.vms.values():
        guests[vm.host].append(vm)
    return guests


def _by_memory(fleet: Fleet, policy: Policy, host: Host, vms: Sequence[Vm], free: Amounts) -> Occupancy:
    memory, cpu = ("memory", host.name), ("cpu", host.name)
    limits = resources.limits(policy, replace(host, unlisted=Load(), memory_used=host.memory_used and 0))
    amounts = [resources.credit(fleet, policy, vm).get(memory, 0) for vm in vms]
    used = limits[memory] - free[memory]
    if sum(amounts) > used:  # measured use, where VMs share pages
        amounts = [Fraction(amount * used, sum(amounts)) for amount in amounts]
    return Occupancy(
        list(zip(vms, amounts, strict=True)), limits[memory], used, int(limits[cpu]), int(limits[cpu] - free[cpu])
    )


def _by_slots(fleet: Fleet, policy: Policy, host: Host, vms: Sequence[Vm], empty: Mapping[str, Amount]) -> Occupancy:
    def share(vm: Vm) -> Amount:
        whole = None if host.slots_unknown else empty.get(vm.instance_type or "")
        return Fraction(1) / (whole or len(vms)) if takes_room(fleet, policy, vm) else 0

    shares = [(vm, share(vm)) for vm in vms]
    return Occupancy(shares, 1, sum(amount for _, amount in shares))
