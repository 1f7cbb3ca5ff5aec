"""The work of the module vm_autoscale."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .._engine.inputs import fields, sizing
from .._engine.model import Fleet, Size, Usage, Vm
from .._engine.plan import Draft
from .._engine.planners.resize import HOW_TO_OPT_IN, Resize, opted_in
from .._engine.right_size import configured, usual_load
from .._engine.scope import Scope
from .._engine.sizes import show_mib
from .._execution.survey import survey
from .._providers.base import Historian
from .reporting import shortened
from .runner import Call


def autoscale(call: Call) -> None:
    goal = _goal(call)
    _, decision, fleet = call.change(goal, "vm_autoscale")
    draft, vms = decision.draft, [vm for vm in fleet.vms.values() if goal.selects(vm)]
    names = {vm.id: vm.name if len(fleet.named(vm.name)) == 1 else f"{vm.name} ({vm.id})" for vm in vms}
    pending = [vm for vm in vms if configured(vm) != vm.size]
    denied = {blocker.vm_id for blocker in draft.blockers} & draft.new_sizes.keys()
    call.result |= {
        "sizes": {names[vm.id]: _plain(vm.size) for vm in vms},
        "pending": {names[vm.id]: _plain(configured(vm)) for vm in pending},
        "recommendations": {names[vm.id]: draft.new_sizes[vm.id].stated() for vm in vms if vm.id in denied},
        "explanation": {names[vm.id]: _explanation(draft, vm.id, goal) for vm in vms if vm.id in draft.fleet.vms},
    }
    notes = [f"Pending: {vm.name} gets {configured(vm)} at its next restart" for vm in pending]
    if unseen := [vm.name for vm in vms if vm.running and opted_in(vm) and goal.usage.get(vm.id, Usage()) == Usage()]:
        call.warnings.append(f"nothing is known of the use of {_some(unseen)}; `metrics` can supply it")
    if not vms:
        notes.append(f"No VM has opted in. To do so, a VM needs {HOW_TO_OPT_IN}.")
    call.result["summary"] = "\n".join([call.result["summary"], *shortened(notes)])


def _goal(call: Call) -> Resize:
    """Use is measured once, so that every plan of a run has the same goals."""
    policy, allow = call.policy, call.allow
    seconds = sizing.window(call.options["window"], "window")
    metrics = sizing.metrics(call.options["metrics"] or {}, "metrics")
    references = fields.names(call.listed("vms"), "vms")
    fleet = survey(call.provider, policy, Scope(everything=True)).fleet
    goal = Resize(frozenset(_ids(fleet, references, "vms").values()) or None, allow=allow)
    given = {id: metrics[reference] for reference, id in _ids(fleet, metrics, "metrics").items()}
    vms = [vm for vm in fleet.vms.values() if goal.selects(vm) and opted_in(vm)]
    unknown = [vm for vm in vms if vm.running and not _is_whole(given.get(vm.id)) and fleet.hosts[vm.host].online]
    history = call.provider.usage(unknown, seconds) if isinstance(call.provider, Historian) else {}
    return replace(goal, usage={vm.id: _merged(history.get(vm.id), given.get(vm.id, Usage())) for vm in vms})


def _ids(fleet: Fleet, references: Iterable[str], path: str) -> Mapping[str, str]:
    found = {}
    for reference in sorted(references):
        if (vm := fleet.find(reference, path)) is None:
            raise fleet.not_found(reference, path)
        found[reference] = vm.id
    return found


def _is_whole(usage: Usage | None) -> bool:
    return bool(usage and usage.load and usage.memory_used)


def _merged(history: Usage | None, given: Usage) -> Usage:
    if history is None:
        return given
    merged = replace(history, memory_used=given.memory_used or history.memory_used)
    return replace(merged, load=given.load, peak_load=given.peak_load) if given.load else merged


def _plain(size: Size) -> dict[str, Any]:
    return replace(size, instance_type=None).stated()


def _explanation(draft: Draft, id: str, goal: Resize) -> str:
    vm: Vm = draft.fleet.vms[id]
    usage = goal.usage.get(id, Usage())
    load = "no load figures" if (usual := usual_load(usage)) is None else f"a load of {float(usual):.2f}"
    memory = f"{show_mib(max(usage.memory_used))} used" if usage.memory_used else "no memory figures"
    gaps = ", over too little of the window to shrink" if usage.partial else ""
    verdict = f"should have {draft.new_sizes[id]}" if id in draft.new_sizes else "stays as it is"
    return f"has {vm.size}, with {load} and {memory}{gaps}; it {verdict}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
