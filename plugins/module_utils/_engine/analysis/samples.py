"""Turns recordings into series that line up in time, and drops those that cannot be trusted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from operator import sub
from typing import cast

from ..model import Fleet, Host, Vm
from ..model.measured import NO_SERIES, Measured, Readings, Recording, Samples, Series
from ..model.units import CORE

_MOST_SAMPLES = 96  # more are averaged down to so many
_RECENT = 4  # figures are stale if the last quarter of the window has none
# A load average can be above the cores, and a VM's process is larger than its memory. Beyond this is a wrong unit.
_ABSURD = 2
_MOST_ABSURD = 0.1  # of the samples


def measured(
    fleet: Fleet, hosts: Mapping[str, Recording], vms: Mapping[str, Recording], given: Mapping[str, Recording]
) -> Measured:
    """`hosts` and `vms` are the provider's, and a host's includes its VMs. Each figure of `given` replaces theirs."""
    span = _longest(given.values())
    length = min(span if span > 1 else _longest([*hosts.values(), *vms.values()]), _MOST_SAMPLES)
    own = {name: _series(one, fleet.hosts[name], length) for name, one in hosts.items() if name in fleet.hosts}
    found, doubted = {}, set()
    for vm in (vm for vm in fleet.vms.values() if vm.running):
        # A container without a limit can use more than it counts for.
        recorded = _series(vms[vm.id], fleet.hosts[vm.host], length) if vm.id in vms else NO_SERIES
        series = _over(_series(given[vm.id], vm, length, span), recorded) if vm.id in given else recorded
        if series != NO_SERIES:
            found[vm.id] = series
            if vm.host in own:
                own[vm.host] = _less(own[vm.host], recorded, series)
        if _is_lacking(series, given.get(vm.id)) or (vm.host in own and not (own[vm.host].cpu or series.cpu)):
            doubted.add(vm.id)
    return Measured(found, {name: one for name, one in own.items() if one != NO_SERIES}, length, frozenset(doubted))


def mean(samples: Samples) -> float:
    return sum(samples) / len(samples)


def trusted(readings: Readings, size: float) -> Samples:
    """The readings with their gaps filled by the mean, or nothing if they are mostly missing, stale or absurd."""
    whole = cast(Samples, readings)
    if not readings or (None not in readings and max(whole) <= size):  # the usual case, which is worth a short cut
        return whole
    known = [one for one in readings if one is not None]
    sane = [min(one, size) for one in known if one <= _ABSURD * size]
    recent = readings[-max(len(readings) // _RECENT, 1) - (len(readings) > 1) :]
    if 2 * len(sane) < len(readings) or len(sane) < (1 - _MOST_ABSURD) * len(known) or set(recent) == {None}:
        return ()
    usual = sum(sane) / len(sane)
    return tuple(usual if one is None or one > _ABSURD * size else min(one, size) for one in readings)


def _is_lacking(series: Series, given: Recording | None) -> bool:
    """Whether figures were promised for a VM, and have not come to anything."""
    if given is None:
        return False
    return series == NO_SERIES or bool(given.cpu and not series.cpu) or bool(given.memory and not series.memory)


def _longest(recordings: Iterable[Recording]) -> int:
    return max([1, *(max(len(one.cpu), len(one.memory)) for one in recordings)])


def _series(recording: Recording, owner: Host | Vm, length: int, span: int = 0) -> Series:
    # A host with slots has no size to hold the figures against.
    cpu = trusted(recording.cpu, owner.cpu / CORE) if owner.cpu else ()
    memory = trusted(recording.memory, owner.memory) if owner.memory else ()
    return Series(_lined_up(cpu, length, span), _lined_up(memory, length, span), *recording[2:])


def _lined_up(samples: Samples, length: int, span: int) -> Samples:
    """Samples that are fewer than `span` began late, as a new VM's do."""
    if 0 < len(samples) < span:
        samples = (mean(samples),) * (span - len(samples)) + samples
    if (count := len(samples)) in (0, length):
        return samples
    edges = [(count * place // length, -(-count * (place + 1) // length)) for place in range(length)]
    return tuple(mean(samples[start:end]) for start, end in edges)


def _over(upper: Series, lower: Series) -> Series:
    pressure = upper.pressure if any(upper.pressure) else lower.pressure
    return Series(upper.cpu or lower.cpu, upper.memory or lower.memory, pressure)


def _less(host: Series, recorded: Series, given: Series) -> Series:
    """The host's series without one of its VMs."""
    return host._replace(
        cpu=_rest(host.cpu, recorded.cpu, given.cpu), memory=_rest(host.memory, recorded.memory, given.memory)
    )


def _rest(whole: Samples, recorded: Samples, given: Samples) -> Samples:
    """The rest may be below zero where the provider sampled the two apart. Their sum is still what the host reported.

    A figure from elsewhere takes no more than is left, or the host's history would cancel what the user has stated.
    """
    if recorded:
        return tuple(map(sub, whole, recorded))
    return tuple(max(one - part, min(one, 0)) for one, part in zip(whole, given, strict=False)) if given else whole
