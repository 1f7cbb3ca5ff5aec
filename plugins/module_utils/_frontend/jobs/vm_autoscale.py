"""The work of the module vm_autoscale."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._engine.formats import fields, sizing
from ..._engine.goals.resize.goal import HOW_TO_OPT_IN, Resize, opted_in
from ..._engine.goals.resize.right_size import may_get_smaller, usual_load, with_metrics
from ..._engine.goals.scope import Scope
from ..._engine.model import Size, Usage, Vm
from ..._engine.model.size import Demand, Windows
from ..._engine.model.units import show_mib
from ..._engine.plan.draft import Draft
from ..._engine.steps.resize import configured
from ..._execution.survey import survey
from ..._providers.interface import HasUsage
from ..call import Call
from ..changing import change
from ..metrics import by_vm_id, ids_of
from ..results import shortened


def autoscale(call: Call) -> None:
    goal = _goal(call)
    _, decision, fleet = change(call, goal, "vm_autoscale")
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
    call.warnings += _lacking_figures(vms, goal.usage)
    if not vms:
        notes.append(f"No VM has opted in. To do so, a VM needs {HOW_TO_OPT_IN}.")
    call.result["summary"] = "\n".join([call.result["summary"], *shortened(notes)])


def _goal(call: Call) -> Resize:
    """Use is measured once, so that every plan of a run has the same goals."""
    policy, allow, written = call.policy, call.allow, call.options["metrics"] or {}
    windows = Windows(*(sizing.window(call.options[key], key) for key in ("window", "shrink_window")))
    metrics = sizing.metrics(written, "metrics")
    references = fields.names(call.listed("vms"), "vms")
    fleet = survey(call.provider, policy, Scope(everything=True)).fleet
    goal = Resize(frozenset(ids_of(fleet, references, "vms").values()) or None, allow=allow)
    given = by_vm_id(fleet, metrics, written)
    vms = [vm for vm in fleet.vms.values() if goal.selects(vm) and opted_in(vm)]
    # A stopped VM is sized by `metrics` alone, which show it idle. Its history may know better.
    judged = (vm for vm in vms if (vm.running or vm.id in given) and fleet.hosts[vm.host].online)
    to_look_up = [vm for vm in judged if may_get_smaller(vm) or not _is_whole(given.get(vm.id))]
    history = call.provider.usage(to_look_up, windows) if isinstance(call.provider, HasUsage) else {}
    return replace(goal, usage={vm.id: with_metrics(history.get(vm.id), given.get(vm.id, Usage())) for vm in vms})


def _is_whole(usage: Usage | None) -> bool:
    return bool(usage and usage.load and usage.memory_used)


def _lacking_figures(vms: Sequence[Vm], usage: Mapping[str, Usage]) -> Iterator[str]:
    unseen, by_remedy = [], defaultdict(list)
    for vm in (vm for vm in vms if vm.running and opted_in(vm)):
        one = usage.get(vm.id, Usage())
        if not (one.load or one.memory_used or one.memory_with_cache):
            unseen.append(vm.name)
        elif one.lacks:
            by_remedy[one.lacks].append(vm.name)
    if unseen:
        yield f"nothing is known of the use of {_some(unseen)}; `metrics` can supply it"
    for remedy, names in by_remedy.items():
        yield (
            f"{_some(names)}: memory cannot grow with use, for lack of a figure without the cache; "
            f"{remedy}, or pass `metrics`"
        )


def _plain(size: Size) -> dict[str, Any]:
    return replace(size, instance_type=None).stated()


def _explanation(draft: Draft, id: str, goal: Resize) -> str:
    vm: Vm = draft.fleet.vms[id]
    usage = goal.usage.get(id, Usage())
    load = "no load figures" if (usual := usual_load(usage)) is None else f"a load of {float(usual):.2f}"
    verdict = f"should have {draft.new_sizes[id]}" if id in draft.new_sizes else "stays as it is"
    past = _of_the_past(usage.past) if usage.past and may_get_smaller(vm) else ""
    return f"has {vm.size}, with {load} and {_of_memory(usage)}{past}; it {verdict}"


def _of_memory(usage: Usage) -> str:
    starved = ", and it swaps or stalls for memory" if usage.starved else ""
    if usage.memory_used:
        return f"{show_mib(max(usage.memory_used))} used{starved}"
    if usage.memory_with_cache:
        return f"{show_mib(usage.memory_with_cache)} used with its cache{starved}"
    return f"no memory figures{starved}"


def _of_the_past(past: Demand) -> str:
    if past.partial or past.unreadable:
        return ", and too little history of `shrink_window` to shrink"
    peaks = [f"a load of {float(past.peak_load):.2f}"] if past.peak_load else []
    peaks += [show_mib(past.memory) + (" with its cache" if past.with_cache else "")] if past.memory else []
    return f", and at most {' and '.join(peaks)} over `shrink_window`" if peaks else ""


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
