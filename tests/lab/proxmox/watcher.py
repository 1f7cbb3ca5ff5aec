"""Records each time that the cluster or its Ceph stops serving, whoever caused it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from lab.proxmox.state import State


class Outage(NamedTuple):
    what: str
    offline: tuple[str, ...]


class Watcher:
    def __init__(self, cluster: State) -> None:
        self._cluster = cluster
        self._going_on: set[str] = set()
        self.outages: list[Outage] = []

    def look(self) -> None:
        cluster = self._cluster
        stopped = set(cluster.ceph.failures() if cluster.ceph else ())
        if cluster.nodes and not cluster.quorate:
            stopped.add("Corosync's quorum")
        offline = tuple(name for name, node in cluster.nodes.items() if not node.online)
        self.outages += [Outage(what, offline) for what in sorted(stopped - self._going_on)]
        self._going_on = stopped
