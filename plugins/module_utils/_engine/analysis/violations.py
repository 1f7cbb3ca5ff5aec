"""Finds the rules that a fleet breaks as it stands."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..fit.explanations import describe
from ..fit.groups import Group
from ..fit.ledger import Ledger
from ..fit.rules import STANDING_RULES
from ..model import NO_NAMES, Fleet, Host, Vm
from ..model.policy import Policy
from ..model.units import show_cpu, show_mib


@dataclass(frozen=True)
class Violation:
    rule: str
    message: str
    hosts: tuple[str, ...]
    vms: tuple[str, ...] = ()
    vm_ids: tuple[str, ...] = ()


def violations(fleet: Fleet, policy: Policy) -> list[Violation]:
    ledger = Ledger(fleet, policy)
    return [*_overfull(ledger), *_misplaced(ledger), *_broken_groups(ledger)]


def uneven_zones(fleet: Fleet, hosts: Iterable[Host]) -> Iterator[Violation]:
    """The control planes with two members more in one zone than in another, where one of these hosts is."""
    zones = sorted({host.zone for host in hosts}, key=str)
    planes: dict[str, list[Vm]] = defaultdict(list)
    for vm in fleet.vms.values():
        if vm.rules.control_plane:
            planes[vm.rules.control_plane].append(vm)
    for name, vms in sorted(planes.items()) if zones else ():
        counts = Counter(fleet.hosts[vm.host].zone for vm in vms)
        most, fewest = max(counts, key=counts.__getitem__), min(zones, key=counts.__getitem__)
        if counts[most] - counts[fewest] > 1:
            figures = f"{counts[most]} members in {_zone(most)} and {counts[fewest]} in {_zone(fewest)}"
            yield _about("control_plane_zones", f"control plane {name} has {figures}", vms)


def _zone(zone: str | None) -> str:
    return f"zone {zone}" if zone else "no zone"


def _about(rule: str, message: str, vms: list[Vm]) -> Violation:
    hosts = tuple(sorted({vm.host for vm in vms}))
    return Violation(rule, message, hosts, tuple(vm.name for vm in vms), tuple(vm.id for vm in vms))


def _overfull(ledger: Ledger) -> Iterator[Violation]:
    for host in ledger.fleet.hosts.values():
        for resource, show in (("cpu", show_cpu), ("memory", show_mib)):
            free = int(ledger.free.get((resource, host.name), 0))
            if host.online and free < 0:
                yield Violation(resource, f"{host.name} is over its {resource} limit by {show(-free)}", (host.name,))


def _misplaced(ledger: Ledger) -> Iterator[Violation]:
    for vm in ledger.fleet.vms.values():
        for rule in STANDING_RULES:
            if refusal := rule(ledger, vm, ledger.fleet.hosts[vm.host], NO_NAMES):
                message = f"{vm.name} is on {vm.host}, against its rules: {describe(refusal)}"
                yield _about(refusal.code.name, message, [vm])


def _broken_groups(ledger: Ledger) -> Iterator[Violation]:
    on_one_host: dict[tuple[Group, str], list[Vm]] = defaultdict(list)
    together: dict[str, list[Vm]] = defaultdict(list)
    for vm in ledger.fleet.vms.values():
        for group in ledger.groups.of(vm):
            if group.kind == "affinity":
                together[group.name].append(vm)
            elif group.kind != "spread_groups":
                on_one_host[group, vm.host].append(vm)
    for (group, host), vms in sorted(on_one_host.items()):
        if len(vms) > 1:
            rule = group.kind if group.kind == "not_with" else f"{group.kind} {group.name}"
            yield _about(group.kind, f"{' and '.join(vm.name for vm in vms)} share {host}, against {rule}", vms)
    for name, vms in sorted(together.items()):
        if len(hosts := sorted({vm.host for vm in vms})) > 1:
            yield _about("affinity", f"affinity group {name} is split over {', '.join(hosts)}", vms)
