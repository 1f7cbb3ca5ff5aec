"""Whether VMs stay apart, and end together, as their groups ask."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..fit.groups import Group
from ..model import Vm
from ..steps import Step
from .replay import Event, Replay, fault


def separation(replay: Replay) -> Iterator[str]:
    stays: dict[tuple[Group, str], list[tuple[Vm, Step | None]]] = defaultdict(list)
    departures: dict[tuple[str, str], list[Step]] = defaultdict(list)
    for vm in replay.fleet.vms.values():
        for group in replay.groups.apart(vm):
            for host in vm.hosts:
                stays[group, host].append((vm, None))
    for event in (event for event in replay.events if event.arrives_on):
        departures[event.vm.id, event.vm.host].append(event.step)
        for group in replay.groups.apart(event.vm):
            stays[group, event.arrives_on or ""].append((event.vm, event.step))
    for event in (event for event in replay.events if event.arrives_on):
        host = event.arrives_on or ""
        for group in (group for group in replay.groups.apart(event.vm) if len(stays[group, host]) > 1):
            met = [
                other
                for other, came in stays[group, host]
                if other.id != event.vm.id and _may_meet(replay, event.step, came, departures[other.id, host])
            ]
            if met and not _may_colocate(replay, event, group, stays[group, host]):
                yield fault(event.step, f"it can put {event.vm.name} beside {met[0].name}, against `{group.kind}`")


def _may_meet(replay: Replay, step: Step, came: Step | None, departures: list[Step]) -> bool:
    if came and replay.precedes(step, came):
        return False
    return not any(replay.precedes(left, step) and (came is None or replay.precedes(came, left)) for left in departures)


def _may_colocate(replay: Replay, event: Event, group: Group, stays: list[tuple[Vm, Step | None]]) -> bool:
    """Every member but the first on the host needs the consent, and only a drain may use it."""
    if group.kind == "not_with" or event.step.reason != "drain":
        return False
    if "colocate" in replay.consents(event):
        return True
    others = [(vm, came) for vm, came in stays if vm.id != event.vm.id]
    return all(came and "colocate" in replay.terms.allow | vm.rules.allow for vm, came in others)


def togetherness(replay: Replay) -> Iterator[str]:
    before: dict[str, set[str]] = defaultdict(set)
    after: dict[str, set[str]] = defaultdict(set)
    for vm in replay.fleet.vms.values():
        for name in vm.rules.affinity:
            before[name].add(vm.host)
    # While a VM and its replacement both exist, it is the replacement's place that will last.
    replaced = {vm.marks.replaces for vm in [*replay.fleet.vms.values(), *replay.terms.new_vms.values()]}
    for vm in {**replay.fleet.vms, **{id: vm for id, (_, vm) in replay.latest.items()}}.values():
        for name in () if vm.id in replaced else vm.rules.affinity:
            after[name].add(vm.host)
    for name in sorted(after):
        if len(after[name]) > max(len(before[name]), 1):
            yield f"affinity group {name} would end on {', '.join(sorted(after[name]))}"
