"""Cuts a plan where a role may run the user's tasks: around each VM that is disturbed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._engine.model import Vm
from .._engine.plan.draft import Draft
from .._engine.steps import DeleteVm, MoveVm, StartVm, Step, StopVm

Stage = dict[str, list[Any]]


def stages(steps: Sequence[Step], draft: Draft) -> list[Stage]:
    found: list[Stage] = []
    building = {old.id for step in steps if (old := step.replaces(draft))}
    for step in steps:
        vm = step.vm_in(draft)
        if old := step.replaces(draft):
            found.append({"steps": [step.id], "vms": [_replaced(old, step.host)]})
            continue
        new = draft.fleet.replacement_of(vm) if vm and isinstance(step, DeleteVm) and vm.id not in building else None
        if vm and new and new.marks.awaits:  # nothing is left to build, but the tasks that test it have yet to pass
            found.append({"steps": [], "vms": [_replaced(vm, new.host)]})
        _add(found, step, vm if isinstance(step, MoveVm | StopVm | StartVm) else None)
    return found


def _add(found: list[Stage], step: Step, vm: Vm | None) -> None:
    last = {one["id"] for one in found[-1]["vms"]} if found else None
    joins_last = last is not None and (bool(last & vm.mobility.moves_with) if vm else not last)
    if not joins_last:
        found.append({"steps": [], "vms": []})
    found[-1]["steps"].append(step.id)
    if vm:
        where = {"host": step.source or step.host, "to": step.target}
        found[-1]["vms"].append({**_named(vm), **where, "action": step.action, "mode": step.mode})


def _named(vm: Vm) -> dict[str, str]:
    return {"name": vm.name, "id": vm.id, **({"hostname": vm.hostname} if vm.hostname else {})}


def _replaced(old: Vm, target: str | None) -> dict[str, Any]:
    return {**_named(old), "host": old.host, "to": target, "action": "replace", "mode": None}
