"""What a provider may also tell about a site's health. The fleet alone says whether a host is online."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from .._engine.model import Names


@dataclass(frozen=True)
class Pulse:
    """What a host that is online says of itself at this moment."""

    uptime: int
    lacks: tuple[str, ...] = ()  # what it needs before it can take VMs, each in words that follow "waiting for"


@runtime_checkable
class HostProber(Protocol):
    """A provider that can ask a host itself."""

    def pulses(self, hosts: Names) -> dict[str, Pulse]: ...


@dataclass(frozen=True)
class Daemon:
    name: str
    host: str | None


@dataclass(frozen=True)
class CephState:
    placement_groups: Mapping[str, int]  # the count in each state, such as active+clean
    osds_down: tuple[Daemon, ...]
    monitors_down: tuple[Daemon, ...]
    checks: Mapping[str, str]  # the message of each health check that is raised and not muted


class Ceph(Protocol):
    def state(self) -> CephState: ...

    def authorize_noout(self) -> None:
        """Refuses if the flag, or the record of who set it, could not be written."""

    def noout(self) -> bool: ...

    def set_noout(self, on: bool, guard: Callable[[], None]) -> None: ...


@runtime_checkable
class CephKeeper(Protocol):
    """A provider whose hosts may run Ceph."""

    def ceph(self) -> Ceph | None:
        """None only if the site says that it has none. Not being able to tell is an error."""
