"""What a plan means for each VM, as the kind of box that it is drawn as and a few words."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.forecast import Forecast, State
from ..._engine.model import Vm
from ..._engine.steps.resize import configured
from .. import words

# In the order of a bar, so that the VMs that stay are in the same place before and after.
KINDS = {
    "stays": "running",
    "stopped": "stopped",
    "breaks": "breaks a rule",
    "blocked": "blocked",
    "changes": "resized, stopped or started",
    "leaves": "leaves",
    "arrives": "arrives",
}


@dataclass(frozen=True)
class VmChange:
    kind: str
    note: str = ""  # for every VM that deserves a look


def vm_changes(forecast: Forecast, state: State) -> dict[str, VmChange]:
    """By VM id, for one of a forecast's two states."""
    before, after = forecast.before.fleet, forecast.after.fleet
    blocked = {blocker.vm_id for blocker in forecast.plan.blockers} if forecast.plan else set()
    breaking = {id for violation in state.violations for id in violation.vm_ids}
    successors = {vm.marks.replaces: vm for vm in after.vms.values()}

    def vm_change(vm: Vm) -> VmChange:
        old, new = before.vms.get(vm.id), after.vms.get(vm.id)
        if new is None:
            return VmChange("leaves", f"rebuilt on {successors[vm.id].host}" if vm.id in successors else "deleted")
        if old is None:
            replaced = before.vms.get(vm.marks.replaces or "")
            return VmChange("arrives", f"rebuilt, was on {replaced.host}" if replaced else "new")
        if old.host != new.host:
            return VmChange("leaves", f"to {new.host}") if vm is old else VmChange("arrives", f"from {old.host}")
        if vm.id in blocked:
            return VmChange("blocked", "blocked")
        if change := _change(old, new):
            return VmChange("changes", change[0] if vm is old else change[1])
        return (
            VmChange("breaks", "breaks a rule") if vm.id in breaking else VmChange("stays" if vm.running else "stopped")
        )

    return {vm.id: vm_change(vm) for vm in state.fleet.vms.values()}


def _change(old: Vm, new: Vm) -> tuple[str, str] | None:
    if configured(new) not in (new.size, configured(old)):
        return words.size(old.size), f"{words.size(configured(new))} at its next restart"
    if old.size != new.size:
        return words.size(old.size), f"now {words.size(new.size)}"
    if old.half_made and not new.half_made:
        return "half made", "finished"
    if old.running != new.running:
        return ("will stop", "stopped") if old.running else ("will start", "started")
    return None
