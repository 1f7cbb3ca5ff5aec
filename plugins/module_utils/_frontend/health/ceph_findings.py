"""What `site_check` says of the storage that the hosts serve, and of Ceph's health and `noout` flag."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..._engine.errors import BerthError
from ..._engine.fit.storage_cluster import storage_obstacle
from ..._engine.model import NO_NAMES, Fleet
from ..._engine.model.storage_cluster import StorageCluster
from ..._engine.steps.noout import Noout
from ..._execution.noout import holders
from ..._providers.interface import CephKeeper, Finding, Provider
from ..words import counted, in_order, some
from .ceph import ceph_lacks
from .reboots import ceph_of

_MOST_NAMED = 8


def ceph_findings(provider: Provider, fleet: Fleet) -> Iterator[Finding]:
    if (cluster := fleet.storage_cluster) is None:
        return
    topic = cluster.name.lower()
    if cluster.unknown:
        yield Finding(topic, "unknown", f"no host may be rebooted while it cannot be read: {cluster.unknown}")
    else:
        yield from _of_reboots(fleet, cluster, topic)
    try:
        if ceph := ceph_of(provider):
            lacks = ceph_lacks(ceph.state(), NO_NAMES, NO_NAMES)
            waits = f"rolling maintenance would wait for {'; '.join(lacks)}"
            yield Finding(topic, "warning", waits) if lacks else Finding(topic, "ok", "it is healthy")
            if (noout := Noout(ceph.noout(), holders(provider.records()))).on:
                yield Finding(topic, "warning", _noout_note(noout, fleet))
    except BerthError as error:
        if error.code == "cancelled":
            raise
        yield Finding(topic, "unknown", f"its health cannot be read: {error}")


def _of_reboots(fleet: Fleet, cluster: StorageCluster, topic: str) -> Iterator[Finding]:
    by_reason = defaultdict(list)
    for name in in_order(cluster.hosts):
        if obstacle := storage_obstacle(fleet, frozenset({name}), NO_NAMES):
            by_reason[obstacle.message].append(name)
    for reason, names in by_reason.items():
        yield Finding(topic, "warning", f"{some(names, _MOST_NAMED)} may not be rebooted: {reason}")
    if not by_reason:
        parts = f"{counted(len(cluster.pools), 'pool')} on {counted(len(cluster.hosts), 'host')}"
        yield Finding(topic, "ok", f"{parts}, of which any one may be rebooted")


def forgotten_noout(provider: Provider, fleet: Fleet, owner: str) -> list[str]:
    """A warning if the owner's hold on the flag has outlasted its last cordon."""
    if not isinstance(provider, CephKeeper) or _has_cordons(fleet, owner) or owner not in holders(provider.records()):
        return []
    return [_noout_note(Noout(True, frozenset({owner})), fleet)]


def _has_cordons(fleet: Fleet, owner: str) -> bool:
    return any(host.cordon_of(owner) for host in fleet.hosts.values())


def _noout_note(noout: Noout, fleet: Fleet) -> str:
    """Who holds the flag, and how to end the hold of an owner that has no host drained."""
    cures = (
        f"{owner} has no host drained, so clear it with the module site_health: "
        f"`owner={owner} noout=false check_ceph=false`"
        for owner in sorted(noout.owners)
        if not _has_cordons(fleet, owner)
    )
    return ". ".join([f"{noout.describe()}, so Ceph does not heal the loss of an OSD", *cures])
