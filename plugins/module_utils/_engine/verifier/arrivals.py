"""Whether a host suits the VM that arrives on it, whoever else is there."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import ANY_STORAGE, Host, Vm
from ..steps import ResizeVm, Step, UncordonHost
from .replay import Replay, fault


def arrivals(replay: Replay) -> Iterator[str]:
    for event in replay.events:
        if event.arrives_on:
            host = _host_during(replay, event.step, event.arrives_on)
            vm = event.after if isinstance(event.step, ResizeVm) else event.vm
            problems = (*_host_problems(replay, vm, host), *_rule_problems(replay, vm, host))
            yield from (fault(event.step, problem) for problem in problems)


def _host_during(replay: Replay, step: Step, name: str) -> Host:
    """The host at its least welcoming, over every order that the plan permits."""
    host, change = replay.fleet.hosts[name], replay.cordon_steps.get(name)
    if change is None:
        return host
    applies = replay.precedes(change, step) if isinstance(change, UncordonHost) else not replay.precedes(step, change)
    return change.host_after(replay.terms, host) if applies else host


def _host_problems(replay: Replay, vm: Vm, host: Host) -> Iterator[str]:
    if not host.online or host.cordons or host.closed:
        yield f"{host.name} is not in service"
    if obstacle := vm.mobility.obstacle_to(host):
        yield obstacle.message
    if host.networks is not None and not vm.networks <= host.networks:
        yield f"{host.name} lacks a network"
    named = vm.disks.keys() - {ANY_STORAGE}
    if replay.fleet.storages and not host.planned and not all(replay.fleet.storage(name, host.name) for name in named):
        yield f"{host.name} lacks a storage"
    if host.slots is not None:
        if not host.slots.get(vm.instance_type or ""):
            yield f"{host.name} has no such slot"
    elif vm.cpu > host.cpu or vm.memory > host.memory or (vm.instance_type and not vm.memory):
        yield f"{host.name} cannot run a VM of this size"


def _rule_problems(replay: Replay, vm: Vm, host: Host) -> Iterator[str]:
    rules = vm.rules
    holds = {
        "zone": rules.zone in (None, host.zone),
        "pool": rules.pool in (None, host.pool),
        "host_tags": rules.host_tags <= host.tags | host.reserved_for,
        "reserved_for": not host.reserved_for or not host.reserved_for.isdisjoint(rules.host_tags),
        "only_hosts": not rules.only_hosts or host.name in rules.only_hosts,
        "not_hosts": host.name not in rules.not_hosts,
        "network": vm.zones is None or host.zone in vm.zones,
        "own_host": (host.kept_for is not None) == vm.marks.own_host and host.kept_for in (None, vm.name),
        "policy.host_overrides": not host.off_limits or host.name == vm.marks.home,
        "boundary": host.name == vm.marks.home or _keeps_its_boundaries(replay, vm, host),
        "not_with": not replay.groups.missing_partners(vm),
    }
    yield from (f"it breaks `{rule}`" for rule, held in holds.items() if not held) if not all(holds.values()) else ()


def _keeps_its_boundaries(replay: Replay, vm: Vm, host: Host) -> bool:
    boundaries = replay.fleet.boundaries_of(vm)
    if not host.takes_on_boundaries:
        return boundaries <= host.boundaries
    return replay.boundaries_met[host.name] <= {boundaries}
