"""Whether the storage that the hosts serve outlives the loss of some of them."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Fleet, Names, Obstacle
from ..model.storage_cluster import StorageCluster

REASON = "storage_cluster"
_MOST_NAMED = 8


def storage_obstacle(fleet: Fleet, hosts: Names, allow: Names) -> Obstacle | None:
    """Why these hosts may not go down as well. Any other that is drained counts as down, since it may reboot unseen.

    The consent covers only what no order of work could avoid: the loss of one host, while all else is up.
    """
    cluster = fleet.storage_cluster
    if cluster is None:
        return None
    members = frozenset(fleet.hosts) if cluster.unknown else cluster.hosts
    going = frozenset(name for name in hosts & members if fleet.hosts[name].online)
    away = frozenset(name for name in members - going if fleet.hosts[name].drained or not fleet.hosts[name].online)
    if not going or not (losses := list(losses_without(cluster, going, away))):
        return None
    already = sorted(away) + sorted(cluster.down - cluster.on(away | going))
    unavoidable = len(going) == 1 and not already
    if unavoidable and "lose_quorum" in allow:
        return None
    message = "; ".join(losses)
    if already:
        more = f" and {len(already) - _MOST_NAMED} more" if len(already) > _MOST_NAMED else ""
        message += f", with {', '.join(already[:_MOST_NAMED])}{more} already drained or down"
    if unavoidable:
        cure = "" if cluster.unknown else "Add standbys or copies on other hosts, or "
        message += f". {cure}`allow: [lose_quorum]` permits it for one host at a time"
    return Obstacle(REASON, message)


def losses_without(cluster: StorageCluster, going: Names, away: Names) -> Iterator[str]:
    """What would not serve without the `going` hosts, and has a daemon on them that is still up."""
    if cluster.unknown:
        yield f"it is not known what {cluster.name} can lose ({cluster.unknown})"
    stopping = cluster.on(going) - cluster.down
    down = stopping | cluster.down | cluster.on(away)
    for service in cluster.services:
        if service.daemons & stopping and (left := len(service.daemons - down)) < service.needs:
            yield f"{cluster.name} would keep {left} of {len(service.daemons)} {service.name} and needs {service.needs}"
    for pool in cluster.pools:
        if pool.daemons & stopping and (left := pool.copies_left(down)) < pool.needs:
            yield f"{cluster.name}'s pool {pool.name} would keep {left} of {pool.copies} copies and needs {pool.needs}"


def failure_domains(cluster: StorageCluster, host: str) -> tuple[str, ...]:
    """The domains that a host holds data in. Hosts that have the same cost no more together than alone."""
    own = cluster.on(frozenset({host}))
    return tuple(one.name for pool in cluster.pools for one in pool.spread.smallest if one.daemons & own)
