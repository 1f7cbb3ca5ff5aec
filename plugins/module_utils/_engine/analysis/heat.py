"""How busy each host is by measurement, with its VMs where a fleet has them, and which hosts are hot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..model import Fleet, Host
from ..model.host_heat import HostHeat
from ..model.measured import NO_SERIES, Measured, Pressure, Samples, Series
from ..model.units import CORE
from .samples import mean

HOT_CPU, HOT_MEMORY = 0.8, 0.9  # shares of what the host has, as means over the window


class Heat(NamedTuple):
    """Shares of what a host has, over the window. A VM without figures adds nothing, so the truth may be more."""

    cpu: Samples  # empty if nothing on it was measured
    memory: Samples
    pressure: Pressure  # the worst of its own and its VMs'

    @property
    def level(self) -> float:
        """The mean share of whichever resource is scarcer."""
        return max((mean(shares) for shares in (self.cpu, self.memory) if shares), default=0.0)

    @property
    def hot(self) -> bool:
        marks = ((self.cpu, HOT_CPU), (self.memory, HOT_MEMORY))
        return bool(self.pressure.stalls) or any(shares and mean(shares) >= mark for shares, mark in marks)

    @property
    def summary(self) -> HostHeat:
        cpu, memory = (min(round(100 * mean(shares)), 100) if shares else 0 for shares in (self.cpu, self.memory))
        return HostHeat(cpu, memory, self.hot)


def heat(fleet: Fleet, measured: Measured) -> dict[str, Heat]:
    """By name, for the hosts that have figures or run no VM. Give it the fleet after a plan for the load after it."""
    if not measured:
        return {}
    guests = defaultdict(list)
    for vm in fleet.vms.values():
        if vm.running:
            guests[vm.host].append(measured.vms.get(vm.id, NO_SERIES))
    idle = Series((0.0,) * measured.length, (0.0,) * measured.length)
    found = {}
    for host in (host for host in fleet.hosts.values() if host.online and host.cpu and host.memory):
        own = measured.hosts.get(host.name, NO_SERIES if guests[host.name] or host.unlisted.vms else idle)
        if any(one != NO_SERIES for one in (own, *guests[host.name])):
            found[host.name] = _heat(host, [own, *guests[host.name]])
    return found


def _heat(host: Host, parts: Sequence[Series]) -> Heat:
    cpu, memory, pressures, _ = zip(*parts, strict=True)
    worst = Pressure(*map(max, zip(*pressures, strict=True)))
    return Heat(_shares(cpu, host.cpu / CORE), _shares(memory, host.memory), worst)


def _shares(parts: Sequence[Samples], size: float) -> Samples:
    return tuple(max(sum(column), 0) / size for column in zip(*filter(None, parts), strict=True))
