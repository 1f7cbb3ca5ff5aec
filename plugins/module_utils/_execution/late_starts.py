"""Starts the VMs whose failed moves ended on hosts that were not ready, once those are."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._engine.errors import BerthError
from .._engine.model.policy import Policy
from .._engine.plan.draft import Draft
from .._engine.plan.ordering import ordered
from .._engine.steps import StartVm
from .._providers.common.failures import HostNotReady
from .executor import Report
from .outcome import step_failures
from .session import Session
from .survey import Survey


def after_late_starts(error: BerthError, reports: Sequence[Report], start: Callable[[str, str], str]) -> BerthError:
    """Has each such VM started, by its id and host, and adds to the error how that went."""
    late = {one.step.vm_id or "": one.error.host for one in reports if isinstance(one.error, HostNotReady)}
    lines = [str(error)]
    for vm_id, host in late.items():
        try:
            lines.append(f"{start(vm_id, host)} is running on {host} again.")
        except BerthError as second:
            lines.append(f"{vm_id} is still STOPPED on {host}, and a rerun starts it: {second}")
    return BerthError(error.code, "\n".join(lines)) if late else error


def start_on(session: Session, found: Survey, policy: Policy, vm_id: str, host: str, say: Callable[[str], None]) -> str:
    """Starts a VM if it is still where its move left it. Returns its name."""
    if (vm := found.fleet.vms.get(vm_id)) is None or vm.host != host:
        raise BerthError("vm_changed", "it was moved or deleted meanwhile")
    draft = ordered(Draft(found.fleet, policy), [StartVm.on(vm, "resume")])
    if error := step_failures(session.run(found, draft, draft.steps, say)):
        raise error
    return vm.name
