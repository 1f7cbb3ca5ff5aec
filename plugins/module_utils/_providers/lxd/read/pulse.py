"""Asks members how they are."""

from __future__ import annotations

from contextlib import suppress

from ...._engine.model import Names
from ...common.parallel import in_parallel
from ...interface import Json, Pulse
from ..client import Api, path
from ..replies import Refused
from ..server import Server
from .listing import Listing
from .members import free_space


def read_pulses(api: Api, listing: Listing, hosts: Names) -> dict[str, Pulse]:
    """A member answers before it has mounted its pools. One that no member has is not worth waiting for.

    The daemon's own uptime is no stand-in for its host's, since an upgrade restarts the daemon alone.
    """
    server = listing.server
    pools = sorted({storage.name for storage in listing.storages})

    def pulse(host: str) -> tuple[str, Pulse]:
        uptime = _system(api, host)["uptime"] if _tells(server) else None
        missing = (pool for pool in pools if free_space(api, server.target(host), pool) is None)
        return host, Pulse(uptime, tuple(f"pool {pool} to be available on {host}" for pool in missing))

    return dict(in_parallel(pulse, sorted(hosts)))


def read_load_averages(api: Api, listing: Listing, hosts: Names) -> dict[str, float]:
    """By member, its busy cores over the last quarter of an hour, where it tells that."""

    def average(host: str) -> dict[str, float]:
        with suppress(Refused):  # it has died since the listing
            for figure in (_system(api, host).get("load_averages") or ())[-1:]:
                return {host: min(float(figure), listing.members[host].cpus)}
        return {}

    found = in_parallel(average, sorted(hosts) if _tells(listing.server) else [])
    return {host: cores for one in found for host, cores in one.items()}


def _tells(server: Server) -> bool:
    return server.clustered and "cluster_member_state" in server.extensions


def _system(api: Api, host: str) -> Json:
    return dict(api.get(path("cluster", "members", host, "state"))["sysinfo"])
