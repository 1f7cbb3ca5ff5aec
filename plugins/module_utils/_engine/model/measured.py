"""What hosts and VMs were measured to use over a window."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .common import NO_NAMES, Names

DEFAULT_WINDOW = 3600  # seconds
STALLED = 10  # percent of the window

Samples = tuple[float, ...]
Readings = tuple[float | None, ...]  # None is a gap


class Pressure(NamedTuple):
    """The percent of the window for which work waited for each resource, as Linux reports it."""

    cpu: float = 0
    memory: float = 0
    io: float = 0

    @property
    def stalls(self) -> tuple[str, ...]:
        return tuple(key for key, percent in zip(self._fields, self, strict=True) if percent >= STALLED)


NO_PRESSURE = Pressure()


class Recording(NamedTuple):
    """Figures as a provider or `metrics` gives them: evenly spaced, oldest first, and ending now."""

    cpu: Readings = ()  # busy cores
    memory: Readings = ()  # MiB
    pressure: Pressure = NO_PRESSURE
    relieved: bool = False  # a VM has left the host since its pressure was measured


class Series(NamedTuple):
    """A recording that can be trusted. It has no gaps, and a resource without samples is not known."""

    cpu: Samples = ()
    memory: Samples = ()
    pressure: Pressure = NO_PRESSURE
    relieved: bool = False


NO_SERIES = Series()


@dataclass(frozen=True)
class Measured:
    """It stays true when a VM of `vms` moves, since no host's series includes those. All samples line up in time."""

    vms: Mapping[str, Series] = field(default_factory=dict)  # by id
    hosts: Mapping[str, Series] = field(default_factory=dict)  # the host's own load, with that of its other VMs
    length: int = 1  # of every series
    doubted: Names = NO_NAMES  # ids of the VMs whose figures, or whose host's, are missing, stale or absurd

    def __bool__(self) -> bool:
        return bool(self.vms or self.hosts)


NOT_MEASURED = Measured()
