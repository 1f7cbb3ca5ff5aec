"""Fetches the facts about a guest that no bulk listing has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ..._engine.errors import BerthError
from ..._engine.model import Mobility, Names, Obstacle, Sizing, Vm
from ..base import Json
from ..failures import Unreachable
from . import config, tags, translate
from .api import Api, in_parallel, path
from .layouts import Layouts
from .listing import Guest, Listing
from .mobility import Case, Cpu, local_snippets, mobility, storage_demand
from .privileges import Privileges
from .replies import Refused


class Inspector:
    """Serves one listing, and asks for what several guests need only once."""

    def __init__(self, api: Api, listing: Listing, privileges: Privileges, warnings: list[str]) -> None:
        self._api = api
        self._listing = listing
        self._privileges = privileges
        self._warnings = warnings

    def inspect(self, vms: Sequence[Vm]) -> list[Vm]:
        return in_parallel(self._one, vms)

    def sizings(self, vms: Sequence[Vm]) -> dict[str, Sizing]:
        return dict(zip((vm.id for vm in vms), in_parallel(self._sizing, vms), strict=True))

    def _sizing(self, vm: Vm) -> Sizing:
        guest, nodes = self._listing.guests[vm.id], self._listing.nodes
        if not nodes[guest.node].online:
            return Sizing(Obstacle("host_offline", f"its node {guest.node} is offline"))
        try:
            layouts = Layouts.read(self._api, guest, nodes[guest.node].cpus)
        except (Refused, Unreachable) as error:
            return Sizing(_hindrance(error))
        return layouts.sizing(max(vm.memory, *(node.memory for node in nodes.values())))

    def _one(self, vm: Vm) -> Vm:
        guest = self._listing.guests[vm.id]
        if not self._listing.nodes[guest.node].online:
            return vm
        try:
            return self._detailed(vm, guest, self._api.get(guest.path("config"), current=1))
        except (Refused, Unreachable) as error:
            held = Mobility("none", _hindrance(error))
            return vm if vm.mobility.busy else replace(vm, mobility=held)

    def _detailed(self, vm: Vm, guest: Guest, settings: Json) -> Vm:
        uid = config.uid(settings)
        if tags.read(guest.tags, guest.vmid).stamp not in (None, tags.stamp(uid)):
            self._warnings.append(f"guest {vm.id} carries marks that were written for an earlier guest with its id")
            vm = translate.unmarked(self._listing, guest)
        precondition = {} if vm.mobility.busy else self._precondition(guest)
        case = Case(self._listing, guest, settings, precondition, self._replicas.get(vm.id), lambda: self._cpus)
        if vm.marks.resizing_to:
            case = replace(case, next_cpus=config.cpu_count(self._api.get(guest.path("config"))))
        if snippets := local_snippets(settings, self._listing.nodes[guest.node]):
            self._warnings.append(f"{vm.name} can run only on nodes that have their own {', '.join(snippets)}")
        boot = config.boot_disk(settings)
        return replace(
            vm,
            uid=uid,
            disks=storage_demand(case),
            boot_disk=boot.size if boot else None,
            networks=frozenset(config.bridges(settings)),
            addresses=config.addresses(settings),
            protected=config.is_on(settings.get("protection")),
            mobility=vm.mobility if vm.mobility.busy else mobility(case),
        )

    def _precondition(self, guest: Guest) -> Json:
        # A container's, on version 9 alone, covers only the HA rules that are already known.
        if guest.kind != "qemu" or not self._listing.quorate:
            return {}
        return self._api.get(guest.path("migrate")) if self._privileges.has(f"/vms/{guest.vmid}", "VM.Migrate") else {}

    @cached_property
    def _replicas(self) -> dict[str, Names]:
        targets = defaultdict(set)
        for job in self._api.get("/cluster/replication"):
            if not job.get("remove_job"):
                targets[str(job["guest"])].add(job["target"])
        return {vmid: frozenset(nodes) for vmid, nodes in targets.items()}

    @cached_property
    def _cpus(self) -> dict[str, Cpu]:
        online = [name for name, node in self._listing.nodes.items() if node.online]
        return {name: cpu for name, cpu in zip(online, in_parallel(self._cpu, online), strict=True) if cpu}

    def _cpu(self, node: str) -> Cpu | None:
        try:
            info = self._api.get(path("nodes", node, "status")).get("cpuinfo", {})
        except Unreachable:
            return None
        flags = frozenset(str(info.get("flags", "")).split())
        # Each vendor has its own flag for virtualisation, and not every version reports the vendor by name.
        return Cpu(info.get("vendor") or ("amd" if "svm" in flags else "intel"), flags) if flags else None


def _hindrance(error: BerthError) -> Obstacle:
    """The guest was locked, moved or deleted since the listing. That holds up this guest and no other."""
    if error.code in ("login_failed", "missing_privileges"):
        raise error
    return Obstacle("locked", f"it could not be inspected: {error}")
