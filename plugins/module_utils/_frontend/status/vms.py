"""The VMs that wait for something: a restore, a hook, or the end of the work on them."""

from __future__ import annotations

from collections.abc import Iterator

from ..._engine.model import Vm
from ..._execution.lease import latest
from ..._execution.owed import debts_in
from .items import Item, Site


def _facts(vm: Vm) -> dict[str, str]:
    return {"name": vm.name, "id": vm.id, "host": vm.host}


def away(site: Site) -> Iterator[Item]:
    for vm in site.fleet.vms.values():
        if vm.marks.home not in (None, vm.host):
            yield Item(f"{vm.name} is on {vm.host}, away from {vm.marks.home}", {**_facts(vm), "home": vm.marks.home})


def stopped(site: Site) -> Iterator[Item]:
    for vm in site.fleet.vms.values():
        if (host := vm.marks.stopped_for) and not vm.running:
            yield Item(f"{vm.name} is stopped until {host} is restored", {**_facts(vm), "stopped_for": host})


def owed(site: Site) -> Iterator[Item]:
    for debt in sorted(debts_in(site.provider.records().list()).values(), key=lambda debt: (debt.name, debt.since)):
        facts = {key: getattr(debt, key) for key in ("name", "id", "host", "action", "owner")}
        yield Item(f"{debt.name} is owed berth_after_move, for its {debt.action} on {debt.host}", facts)


def unfinished(site: Site) -> Iterator[Item]:
    """Work that was begun. Whether its run is still alive cannot be told at a glance."""
    _, lease = latest(site.provider.records())
    if not lease.get("released"):
        yield Item(f"the lease is held by {lease.get('holder')}", {"action": "lease", "holder": lease.get("holder")})
    for vm in site.fleet.vms.values():
        if work := vm.unfinished:
            what = {"create": "creation on", "move": "move to", "resize": "resize on"}[work.action]
            yield Item(f"{vm.name}: its {what} {work.host} is not finished", {**_facts(vm), "action": work.action})
        if new := site.fleet.replacement_of(vm):
            message = f"{vm.name}: its replacement on {new.host} has not taken over from the one on {vm.host}"
            yield Item(message, {**_facts(vm), "action": "replace"})
