"""Which of the hosts that fit is best. Lower keys win, and a tie keeps the order given, which in a fleet is by name."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from .ledger import Ledger
from .model import Host, Vm

Key = tuple[float | Fraction, ...]


def ranked(ledger: Ledger, hosts: Sequence[Host], vms: Sequence[Vm], strategy: str) -> list[Host]:
    """The hosts, best first, for VMs that land together."""
    groups = sorted({group for vm in vms for group in ledger.groups.of(vm)})
    apart = sorted({group for vm in vms for group in ledger.groups.apart(vm)})
    mates, planes, spreads = (
        [group for group in groups if group.kind == kind] for kind in ("affinity", "control_plane", "spread_groups")
    )

    def preferences(host: Host) -> Key:
        return (
            sum(len(ledger.members(group, host)) for group in apart),  # matters only under `colocate`
            -sum(len(ledger.members(group, host)) for group in mates),
            sum(ledger.in_zone[group, host.zone] for group in planes),
            sum(len(ledger.members(group, host)) for group in planes),
            sum(ledger.in_zone[group, host.zone] for group in spreads),
            sum(len(ledger.members(group, host)) for group in spreads),
        )

    def key(host: Host) -> tuple[Key, bool, Key, tuple[bool, bool]]:
        by_strategy = _by_strategy(ledger, host, vms[0], strategy)
        return preferences(host) if groups else (), host.pending, by_strategy, (not host.managed, host.on_demand)

    return sorted(hosts, key=key)


def _by_strategy(ledger: Ledger, host: Host, vm: Vm, strategy: str) -> Key:
    left = _room_left(ledger, host, vm)
    most_room = tuple(-amount for amount in left)
    guests = ledger.guests[host.name]
    if strategy == "fewest_vms":
        return (guests, *most_room)
    if strategy == "pack":
        # Fill the fullest host in use. When another must be opened, the largest postpones the next.
        return (0, *left) if guests else (1, *most_room)
    return most_room


def _room_left(ledger: Ledger, host: Host, vm: Vm) -> Key:
    """Memory comes first, since it is the resource that hosts cannot share out."""
    if host.slots is not None:
        share = ledger.free["slots", host.name]  # fractions sort slowly, and equal ones give equal quotients
        return (share.numerator * host.slots.get(vm.instance_type or "", 0) / share.denominator,)
    return ledger.free["memory", host.name], ledger.free["cpu", host.name]
