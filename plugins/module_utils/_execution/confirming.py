"""A drain is over only when a fresh read shows its hosts empty."""

from __future__ import annotations

from collections.abc import Callable

from .._engine.errors import BerthError
from .._engine.model import Fleet
from .._engine.plan.draft import Draft
from .._providers.common.waiting import ticks, timed_out


def confirm_drain(
    draft: Draft, fleet: Fleet, read: Callable[[], Fleet], timeout: float, say: Callable[[str], None]
) -> Fleet:
    if leaving := {
        vm.id: vm.name for vm in draft.findings.left_to_platform if fleet.hosts[vm.host].in_native_maintenance
    }:
        say(f"waiting for HA to move {', '.join(leaving.values())}")
        fleet = _once_ha_is_done(draft, leaving, read, timeout)
    expected = {blocker.vm_id for blocker in draft.blockers} | {vm.id for vm in draft.findings.left_to_platform}
    # Until its maintenance mode is on, HA may bring guests to such a host. It takes them away again then.
    expected |= {
        vm.id for vm in fleet.vms_on(draft.draining) if vm.moved_by_platform and fleet.hosts[vm.host].may_be_refilled
    }
    if strays := [vm for vm in fleet.vms_on(draft.draining) if vm.running and vm.id not in expected]:
        names = ", ".join(f"{vm.name} on {vm.host}" for vm in strays)
        raise BerthError("not_drained", f"Every step is done, but something else has put {names}. Drain again.")
    for host in (fleet.hosts[name] for name in sorted(draft.draining & fleet.hosts.keys())):
        if host.unseen:
            raise BerthError(
                "not_drained", f"Every step is done, but {host.name} may not be empty: {host.unseen.message}"
            )
    return fleet


def _once_ha_is_done(draft: Draft, leaving: dict[str, str], read: Callable[[], Fleet], timeout: float) -> Fleet:
    for _ in ticks(timeout):
        fleet = read()
        vms = (fleet.vms[id] for id in leaving if id in fleet.vms)
        if not any(vm.host in draft.draining or vm.mobility.migrating for vm in vms):
            return fleet
    raise timed_out(timeout, f"HA to move {', '.join(leaving.values())}")
