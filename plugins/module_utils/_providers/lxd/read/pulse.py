"""Asks members how they are."""

from __future__ import annotations

from ...._engine.model import Names
from ...common.parallel import in_parallel
from ...interface import Pulse
from ..client import Api, path
from .listing import Listing
from .members import free_space


def read_pulses(api: Api, listing: Listing, hosts: Names) -> dict[str, Pulse]:
    """A member answers before it has mounted its pools. One that no member has is not worth waiting for.

    The daemon's own uptime is no stand-in for its host's, since an upgrade restarts the daemon alone.
    """
    server = listing.server
    pools = sorted({storage.name for storage in listing.storages})

    def pulse(host: str) -> tuple[str, Pulse]:
        tells = server.clustered and "cluster_member_state" in server.extensions
        uptime = api.get(path("cluster", "members", host, "state"))["sysinfo"]["uptime"] if tells else None
        missing = (pool for pool in pools if free_space(api, server.target(host), pool) is None)
        return host, Pulse(uptime, tuple(f"pool {pool} to be available on {host}" for pool in missing))

    return dict(in_parallel(pulse, sorted(hosts)))
