"""Storage that the hosts themselves serve, such as Ceph, and that can therefore lose only some of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from .common import NO_NAMES, Names


@dataclass(frozen=True)
class Daemon:
    name: str
    host: str | None = None  # None: it runs on no host of this site
    up: bool = True


@dataclass(frozen=True)
class Service:
    """Daemons of one kind, of which some must be up."""

    name: str
    needs: int
    daemons: Names


@dataclass(frozen=True)
class FailureDomain:
    """Either daemons that hold at most one copy between them, or smaller domains, of which `picks` are used."""

    name: str
    daemons: Names = NO_NAMES
    picks: int = 1
    domains: tuple[FailureDomain, ...] = ()

    def copies_on(self, daemons: Names) -> int:
        """The most copies of any one piece of data that these daemons can hold."""
        if not self.domains:
            return int(not self.daemons.isdisjoint(daemons))
        return sum(sorted((domain.copies_on(daemons) for domain in self.domains), reverse=True)[: self.picks])

    @cached_property
    def smallest(self) -> tuple[FailureDomain, ...]:
        return tuple(one for domain in self.domains for one in domain.smallest) or (self,)


@dataclass(frozen=True)
class DataPool:
    """It serves while `needs` of its `copies` are up. The chunks of an erasure code count as copies."""

    name: str
    copies: int
    needs: int
    domains: tuple[FailureDomain, ...]

    @cached_property
    def spread(self) -> FailureDomain:
        return FailureDomain(self.name, picks=self.copies, domains=self.domains)

    @cached_property
    def daemons(self) -> Names:
        return NO_NAMES.union(*(domain.daemons for domain in self.spread.smallest))

    def copies_left(self, down: Names) -> int:
        """Of the piece of data that is hit hardest. A pool with too few domains never had all its copies."""
        return self._placed - min(self._placed, self.spread.copies_on(down))

    @cached_property
    def _placed(self) -> int:
        return min(self.copies, self.spread.copies_on(self.daemons))


@dataclass(frozen=True)
class StorageCluster:
    name: str
    daemons: tuple[Daemon, ...] = ()
    services: tuple[Service, ...] = ()
    pools: tuple[DataPool, ...] = ()
    unknown: str | None = None  # why it is not known what it can lose

    @cached_property
    def hosts(self) -> Names:
        return frozenset(daemon.host for daemon in self.daemons if daemon.host)

    @cached_property
    def down(self) -> Names:
        return frozenset(daemon.name for daemon in self.daemons if not daemon.up)

    def on(self, hosts: Names) -> Names:
        return frozenset(daemon.name for daemon in self.daemons if daemon.host in hosts)

    def with_hosts_up(self, hosts: Names) -> StorageCluster:
        return replace(self, daemons=tuple(replace(one, up=one.up or one.host in hosts) for one in self.daemons))
