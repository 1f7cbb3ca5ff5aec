"""The storage that the hosts serve, in a fleet file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..errors import InputError, suggest
from ..model.storage_cluster import Daemon, DataPool, FailureDomain, Service, StorageCluster
from . import fields
from .parts import as_dataclass, stated

_DEEPEST = 12  # Ceph has as many types of bucket


def read_storage_cluster(value: object, path: str) -> StorageCluster:
    daemon = {"name": fields.name, "host": fields.name, "up": fields.boolean}
    service = {"name": fields.name, "needs": fields.integer(), "daemons": fields.names}
    pool = {"name": fields.name, "copies": fields.integer(1), "needs": fields.integer(1), "domains": _domains(_DEEPEST)}
    keys = {
        "name": fields.name,
        "daemons": fields.items(as_dataclass(Daemon, daemon, "name")),
        "services": fields.items(as_dataclass(Service, service, *service)),
        "pools": fields.items(as_dataclass(DataPool, pool, *pool)),
        "unknown": fields.text,
    }
    cluster = StorageCluster(**fields.record(value, path, keys, required=["name"]))
    fields.refuse_repeats(((one.name, f"{path}.daemons[{i}]") for i, one in enumerate(cluster.daemons)), "name")
    faults = fields.Faults()
    faults.add(*_unknown_daemons(cluster, path))
    faults.report()
    return cluster


def _domains(depth: int) -> fields.Reader[tuple[FailureDomain, ...]]:
    def read(value: object, path: str) -> FailureDomain:
        keys = {"name": fields.name, "daemons": fields.names}
        inner = {"picks": fields.integer(1), "domains": _domains(depth - 1)} if depth else {}
        values = fields.record(value, path, keys | inner, required=["name"])
        if values.keys() - {"name"} not in ({"daemons"}, {"picks", "domains"}):
            raise InputError(f"{path}: give either `daemons`, or `picks` and `domains`")
        return FailureDomain(**values)

    return fields.items(read)


def _unknown_daemons(cluster: StorageCluster, path: str) -> Iterator[str]:
    known = {daemon.name for daemon in cluster.daemons}
    users = [(f"services[{i}]", one.daemons) for i, one in enumerate(cluster.services)]
    users += [(f"pools[{i}]", one.daemons) for i, one in enumerate(cluster.pools)]
    for at, names in users:
        for name in sorted(names - known):
            yield f"{path}.{at}: no daemon is named '{name}'; {suggest(name, known)}"


def write_storage_cluster(cluster: StorageCluster) -> dict[str, Any]:
    return stated(
        name=cluster.name,
        daemons=[{"name": one.name, **stated(host=one.host), "up": one.up} for one in cluster.daemons],
        services=[{"name": one.name, "needs": one.needs, "daemons": sorted(one.daemons)} for one in cluster.services],
        pools=[
            {"name": one.name, "copies": one.copies, "needs": one.needs, "domains": list(map(_written, one.domains))}
            for one in cluster.pools
        ],
        unknown=cluster.unknown,
    )


def _written(domain: FailureDomain) -> dict[str, Any]:
    if domain.domains:
        return {"name": domain.name, "picks": domain.picks, "domains": list(map(_written, domain.domains))}
    return {"name": domain.name, "daemons": sorted(domain.daemons)}
