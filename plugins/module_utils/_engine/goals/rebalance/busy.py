"""How busy each host is by measurement, kept up to date as VMs move. It knows nothing of rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import sqrt
from operator import add, mul, sub
from typing import NamedTuple

from ...analysis.samples import mean
from ...model import Fleet, Host, Vm
from ...model.measured import NO_SERIES, Measured, Samples
from ...model.units import CORE
from .loads import Loads

Shares = tuple[float, float]  # of memory and of cpu

_IGNORED_PEAKS = 10  # a host's level leaves out the busiest tenth of the window
_CAUTION = 1.5  # a VM without figures is taken to be so many times as busy as the others, for its size
_SWING = 0.5  # standard deviations of cpu use that strain counts on top of the mean
_STEEPNESS = 4  # strain is this power of a share, so the scarce resource and the hot host weigh most
_CALM, _BUSY = 0.35, 0.65  # between these shares of a whole site, its hosts are kept equally even for their load


class Use(NamedTuple):
    """What some VMs use, in MiB and cores. The guesses are for VMs without figures, and come on top."""

    memory: float
    cpu: Samples
    mean: float  # of `cpu`
    square: float  # the mean of its squares
    memory_guess: float = 0
    cpu_guess: float = 0

    @classmethod
    def of(cls, memory: float, cpu: Samples, memory_guess: float = 0, cpu_guess: float = 0) -> Use:
        return cls(memory, cpu, sum(cpu) / len(cpu), sum(map(mul, cpu, cpu)) / len(cpu), memory_guess, cpu_guess)

    def plus(self, other: Use, sign: int = 1) -> Use:
        return Use.of(
            self.memory + sign * other.memory,
            tuple(map(add if sign > 0 else sub, self.cpu, other.cpu)),
            self.memory_guess + sign * other.memory_guess,
            self.cpu_guess + sign * other.cpu_guess,
        )

    @property
    def sure(self) -> Use:
        return self._replace(memory_guess=0, cpu_guess=0)

    @property
    def swing(self) -> float:
        return sqrt(max(self.square - self.mean**2, 0))


class Busy:
    """A resource of which nothing at all was measured goes by allocation, unless `only_measured` leaves it out."""

    def __init__(self, fleet: Fleet, loads: Loads, measured: Measured, only_measured: bool) -> None:
        self.measured = measured
        self.only_measured = only_measured
        self._fleet, self._loads = fleet, loads
        series = [*measured.hosts.values(), *measured.vms.values()]
        self.has_memory, self.has_cpu = any(one.memory for one in series), any(one.cpu for one in series)
        self.has_pressure = any(one.pressure.stalls for one in series if any(one.pressure))
        self._idle = (0.0,) * measured.length
        self._uses: dict[str, Use] = {}
        self._sizes = {name: self._size(host) for name, host in fleet.hosts.items()}
        guests = defaultdict(list)
        for vm in fleet.vms.values():
            if vm.running:
                guests[vm.host].append(vm)
        self.on = {name: self._whole(host, guests[name]) for name, host in fleet.hosts.items()}
        self._units = self._units_of_strain(sum(map(len, guests.values())))

    @property
    def unmeasured(self) -> list[Vm]:
        return [vm for vm in self._fleet.vms.values() if vm.running and self._lacks_figures(vm)]

    def use(self, vms: Sequence[Vm]) -> Use:
        if len(vms) > 1:
            return self.use(vms[1:]).plus(self.use(vms[:1]))
        if (found := self._uses.get(vms[0].id)) is None:
            found = self._uses[vms[0].id] = self._use(vms[0])
        return found

    def may_weigh(self, vm: Vm) -> bool:
        """Not if its figures are in doubt, nor if they were not read and so cannot be told from its host's."""
        if vm.id in self.measured.doubted:
            return False
        hidden = self.only_measured or self._fleet.vms[vm.id].host in self.measured.hosts
        return vm.id in self.measured.vms or not (vm.running and hidden)

    def shift(self, vms: Sequence[Vm], source: str, target: str) -> None:
        use = self.use(vms)
        self.on[source], self.on[target] = self.on[source].plus(use, -1), self.on[target].plus(use)

    def levels(self, host: str, use: Use | None = None) -> Shares:
        """The shares that a host has with this use, or with its own. That of cpu leaves out short peaks."""
        use = use or self.on[host]
        return self._shares(host, use, sorted(use.cpu)[-1 - len(use.cpu) // _IGNORED_PEAKS])

    def means(self, host: str, use: Use | None = None) -> Shares:
        use = use or self.on[host]
        return self._shares(host, use, use.mean)

    def swing(self, host: str) -> float:
        return self.on[host].swing / self._sizes[host][1]

    def strain(self, host: str, use: Use) -> float:
        """What balancing lowers. VMs that peak together swing more on one host than on two."""
        return self._strain(host, use.memory + use.memory_guess, use.mean + use.cpu_guess + _SWING * use.swing)

    def strain_with(self, host: str, use: Use, part: Use, sign: int) -> float:
        """The same as the strain of `use.plus(part, sign)`, in a fraction of the time."""
        cpu = use.mean + sign * part.mean
        square = use.square + part.square + sign * 2 * sum(map(mul, use.cpu, part.cpu)) / len(use.cpu)
        cpu += _SWING * sqrt(max(square - cpu * cpu, 0)) + use.cpu_guess + sign * part.cpu_guess
        return self._strain(host, use.memory + use.memory_guess + sign * (part.memory + part.memory_guess), cpu)

    def _units_of_strain(self, vms: int) -> list[float]:
        """Strain is counted in average VMs, so that it means the same on small hosts and on large ones."""
        uses, sizes = self.on.values(), self._sizes.values()
        totals = sum(use.memory + use.memory_guess for use in uses), sum(use.mean + use.cpu_guess for use in uses)
        scarce = max(total / max(sum(size[axis] for size in sizes), 1) for axis, total in enumerate(totals))
        scale = (_BUSY / min(max(scarce, _CALM), _BUSY)) ** (_STEEPNESS - 1) / _STEEPNESS
        return [scale * vms / total if total > 0 else 0.0 for total in totals]

    def _strain(self, host: str, memory: float, cpu: float) -> float:
        (all_memory, all_cpu), units = self._sizes[host], self._units
        of_memory = units[0] * all_memory * (max(memory, 0) / all_memory) ** _STEEPNESS
        return of_memory + units[1] * all_cpu * (max(cpu, 0) / all_cpu) ** _STEEPNESS

    def _shares(self, host: str, use: Use, cpu: float) -> Shares:
        all_memory, all_cpu = self._sizes[host]
        return max(use.memory + use.memory_guess, 0) / all_memory, max(cpu + use.cpu_guess, 0) / all_cpu

    def _size(self, host: Host) -> tuple[float, float]:
        memory, cpu = self._loads.limit[host.name]
        return max(host.memory if self.has_memory else memory, 1), max(host.cpu if self.has_cpu else cpu, 1) / CORE

    def _allocated(self, amounts: tuple[int, int]) -> tuple[float, Samples]:
        return (0, self._idle) if self.only_measured else (amounts[0], (amounts[1] / CORE,) * len(self._idle))

    def _use(self, vm: Vm) -> Use:
        series = self.measured.vms.get(vm.id, NO_SERIES)
        memory, cpu = self._allocated(self._loads.weight((vm,)))
        return Use.of(
            (mean(series.memory) if series.memory else 0) if self.has_memory else memory,
            (series.cpu or self._idle) if self.has_cpu else cpu,
            vm.memory * self._ratios[0] if vm.running and not series.memory else 0,
            vm.cpu * self._ratios[1] if vm.running and not series.cpu else 0,
        )

    def _whole(self, host: Host, guests: Iterable[Vm]) -> Use:
        own = self.measured.hosts.get(host.name, NO_SERIES)
        pairs = [(vm, self.measured.vms.get(vm.id, NO_SERIES)) for vm in guests]
        (memory, cpu), memory_guess, cpu_guess = self._allocated(self._loads.used[host.name]), 0.0, 0.0
        if self.has_memory:
            memory = mean(own.memory) if own.memory else host.reserved_memory
            memory += sum(mean(one.memory) for _, one in pairs if one.memory)
            lacking = host.unlisted.memory + sum(vm.memory for vm, one in pairs if not one.memory)
            memory_guess = 0 if own.memory or not lacking else lacking * self._ratios[0]
        if self.has_cpu:
            parts = [
                own.cpu or (host.reserved_cpu / CORE,) * len(self._idle),
                *(one.cpu for _, one in pairs if one.cpu),
            ]
            cpu = tuple(map(sum, zip(*parts, strict=True)))
            lacking = host.unlisted.cpu + sum(vm.cpu for vm, one in pairs if not one.cpu)
            cpu_guess = 0 if own.cpu or not lacking else lacking * self._ratios[1]
        return Use.of(memory, cpu, memory_guess, cpu_guess)

    def _lacks_figures(self, vm: Vm) -> bool:
        own, host = self.measured.vms.get(vm.id, NO_SERIES), self.measured.hosts.get(vm.host, NO_SERIES)
        return (self.has_cpu and not (own.cpu or host.cpu)) or (self.has_memory and not (own.memory or host.memory))

    @cached_property
    def _ratios(self) -> Shares:
        """What a VM without figures counts for, in MiB for each MiB and in cores for each unit of cpu that it has.

        That is all its memory, and its cpu as the policy counts it, or more where the measured VMs are busier.
        """
        hosts, limits = self._fleet.hosts.values(), self._loads.limit.values()
        known = [(self._fleet.vms[id], one) for id, one in self.measured.vms.items() if id in self._fleet.vms]
        counted = sum(host.cpu for host in hosts) / max(sum(cpu for _, cpu in limits), 1)
        busy = sum(sum(one.cpu) for _, one in known) * CORE / len(self._idle)
        cpu = min(max(counted, _CAUTION * busy / max(sum(vm.cpu for vm, one in known if one.cpu), 1)), 1)
        return float(self.has_memory), cpu / CORE * self.has_cpu
