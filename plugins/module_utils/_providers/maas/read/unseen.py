"""The VMs that may run on a host although no listing of its machines shows them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from ...._engine.goals.scope import Scope
from ...._engine.model import Fleet, Host, Load, Obstacle
from ...._engine.model.units import CORE
from ...interface import Json
from . import machines
from .listing import Listing

# Host tags by which a site answers for what MAAS does not tell.
STANDALONE = "standalone"
IGNORE_OTHER_PROJECTS = "ignore-other-projects"
_NAMED = 3


def with_unseen(fleet: Fleet, listing: Listing, scope: Scope) -> Fleet:
    unseen = _Unseen(fleet, listing, scope)
    return replace(fleet, hosts={name: unseen.added_to(host) for name, host in fleet.hosts.items()})


class _Unseen:
    def __init__(self, fleet: Fleet, listing: Listing, scope: Scope) -> None:
        self._listing = listing
        self._scope = scope
        self._unmatched = listing.unmatched_guests()
        # A machine that was renamed, and whose record does not give its VM's id, may be any of them.
        self._without_a_guest = Counter(one["pod"]["id"] for one in listing.vms if not listing.guest_of(one))
        self._running = {vm.host for vm in fleet.vms.values() if vm.running or vm.half_made}

    def added_to(self, host: Host) -> Host:
        listed = self._listing.hosts_by_name[host.name]
        if self._scope.everything or host.name in self._scope.hosts:
            why = next(self._reasons(host, listed), None)
            host = replace(host, hidden=Obstacle("hidden", why) if why else None)
        if host.name in self._scope.hosts or not (strangers := self._strangers(host, listed)):
            return host
        # MAAS leaves other projects out of `used`, and they take room all the same.
        sizes = [machines.size_of_guest(guest) for guest in self._listing.guests_on(listed)]
        cpu = sum(cpu for cpu, _ in sizes) - listed["used"]["cores"] * CORE
        memory = sum(memory for _, memory in sizes) - listed["used"]["memory"]
        known = host.unlisted
        load = Load(known.vms + len(strangers), known.cpu + max(cpu, 0), known.memory + max(memory, 0))
        return replace(host, unlisted=load)

    def _reasons(self, host: Host, listed: Json) -> Iterator[str]:
        twins = self._listing.twins_of(listed)
        for one in (listed, *twins):
            if names := [guest["identifier"] for guest in self._hidden_guests(one)]:
                yield f"the key may not list the machine of {_some(names)}. Give it access to every resource pool"
        if others := [one["name"] for one in twins if one["name"] in self._running - self._scope.hosts]:
            yield f"its machine also runs the VMs of the VM host {_some(others)}. Drain them in one task"
        managed = {_key(guest) for one in twins for guest in self._listing.guests_on(one) if guest["machine_id"]}
        if foreign := [guest for guest in self._strangers(host, listed) if _key(guest) not in managed]:
            names = [f"{guest['identifier']} of LXD project '{guest['project']}'" for guest in foreign]
            yield (
                f"it has {_some(names)}, which MAAS can neither query nor stop. If something else sees to that, "
                f"give the host the tag `{IGNORE_OTHER_PROJECTS}` in `policy.host_overrides`"
            )
        if clusters := [one["name"] for one in self._open_clusters if self._may_be_in(listed, one)]:
            yield (
                f"it may be in the LXD cluster {_some(clusters)}, where LXD moves VMs without telling MAAS. Cordon it "
                "and empty it with LXD, or drain the whole cluster in one task. If it is in no cluster, give it the "
                f"tag `{STANDALONE}` in `policy.host_overrides`"
            )

    def _hidden_guests(self, listed: Json) -> list[Json]:
        """The VMs that have a machine, for a host whose machines have all been asked for."""
        found = [one for one in self._unmatched[listed["id"]] if one["machine_id"] is not None]
        return found if len(found) > self._without_a_guest[listed["id"]] else []

    def _strangers(self, host: Host, listed: Json) -> list[Json]:
        """The VMs that MAAS has found on the hypervisor, and keeps no machine for."""
        found = [one for one in self._unmatched[listed["id"]] if one["machine_id"] is None]
        return [] if found and IGNORE_OTHER_PROJECTS in self._scope.policy.host(host).tags else found

    @cached_property
    def _open_clusters(self) -> list[Json]:
        """Those in which a VM may have moved, and which the task does not take down whole."""

        def is_open(cluster: Json) -> bool:
            members = [one for one in self._listing.hosts.values() if self._may_be_in(one, cluster)]
            count = cluster.get("vmhost_count")
            whole = len(members) >= (count or 0) and all(one["name"] in self._scope.hosts for one in members)
            empty = cluster.get("vm_count") == 0
            return not (whole or empty or count == 1)

        return list(filter(is_open, self._listing.clusters))

    def _may_be_in(self, listed: Json, cluster: Json) -> bool:
        """MAAS does not say which hosts are a cluster's. But they run LXD, and all have the same storage pools."""
        ours, theirs = {pool["name"] for pool in listed["storage_pools"]}, cluster.get("storage_pools")
        if listed.get("type") == "virsh" or (ours and theirs and ours.isdisjoint(theirs)):
            return False
        return STANDALONE not in self._scope.policy.host(Host(listed["name"], tags=frozenset(listed["tags"]))).tags


def _key(guest: Json) -> tuple[str | None, str]:
    return guest["project"], guest["identifier"]


def _some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:_NAMED]) + (f" and {len(ordered) - _NAMED} more" if len(ordered) > _NAMED else "")
