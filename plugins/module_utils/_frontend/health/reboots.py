"""Says why hosts may not go down at this moment."""

from __future__ import annotations

from dataclasses import replace

from ..._engine.errors import BerthError
from ..._engine.fit.quorum import site_obstacle
from ..._engine.fit.storage_cluster import storage_obstacle
from ..._engine.model import NO_NAMES, Fleet, Names
from ..._engine.model.policy import Policy
from ..._providers.interface import Ceph, CephKeeper, Provider
from ..words import some
from .ceph import groups_lack

_MOST_OBJECTIONS = 2


def ceph_of(provider: Provider) -> Ceph | None:
    return provider.ceph() if isinstance(provider, CephKeeper) else None


def against_reboot(fleet: Fleet, ceph: Ceph | None, hosts: Names, allow: Names) -> str | None:
    """Votes and copies are counted first. Ceph is asked last, since it judges only one daemon at a time."""
    fleet = fleet.with_hosts(replace(fleet.hosts[name], cordons=()) for name in hosts)
    if ceph:
        fleet = replace(fleet, storage_cluster=ceph.layout())
    if obstacle := site_obstacle(fleet, Policy(), hosts, allow, for_reboot=True):
        return obstacle.message
    # Ceph would never agree to a loss that only the consent permits.
    if ceph and not storage_obstacle(fleet, hosts, NO_NAMES) and (objections := ceph.objections(hosts)):
        return f"Ceph objects to stopping {some(objections, _MOST_OBJECTIONS)}"
    return None


def after_drain(provider: Provider, fleet: Fleet, hosts: Names, allow: Names) -> str | None:
    """Why drained hosts may not be rebooted. The drain itself has succeeded, so an error is only one more reason."""
    try:
        ceph = ceph_of(provider)
        if ceph is None and fleet.storage_cluster is None:
            return None
        reason = against_reboot(fleet, ceph, hosts, allow)
        if reason or ceph is None or hosts.isdisjoint(ceph.layout().hosts):
            return reason
        return next((f"Ceph needs its {lack}" for lack in groups_lack(ceph.state(), hosts)), None)
    except BerthError as error:
        if error.code == "cancelled":
            raise
        return f"Ceph could not be asked ({error})"
