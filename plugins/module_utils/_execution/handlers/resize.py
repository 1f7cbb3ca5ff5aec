"""Resizes VMs, and keeps the mark by which a pending size holds its room."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..._engine.errors import BerthError, certain
from ..._engine.model import Vm
from ..._engine.steps import ResizeVm
from ..._engine.steps.resize import configured
from ..._providers.common.failures import NoEffect
from ..._providers.common.intents import MoveIntent
from .work import Work


def resize(work: Work, step: ResizeVm) -> None:
    vm = work.vms[step.vm_id]
    size, target, mode = step.size, step.target or vm.host, step.mode
    if vm.running and configured(vm) not in (vm.size, size):
        vm = _with_pending_size_withdrawn(work, vm, target)
    if vm.running and vm.sizing.defers:  # first, since a size that is left pending must hold its room
        work.writer.write_marks(vm, replace(vm.marks, resizing_to=size))
    if mode == "restart" or step.target:
        work.remember(vm.id, MoveIntent.of(vm, target, mode, step.action))
    try:
        applied = certain(work.resizer).resize(vm, size, target, mode)
    except NoEffect:
        with suppress(BerthError):  # what is left is tidied by the next run, and the first error is the one to tell
            work.writer.write_marks(vm, vm.marks)
            work.forget(vm.id)
        raise
    if applied and vm.sizing.defers:
        work.writer.write_marks(vm, replace(vm.marks, resizing_to=None))
    work.finish(vm, step if applied else replace(step, mode="pending"))
    counted_on = any(step.id in later.after for later in work.draft.steps) and not size.holds(vm.size)
    if counted_on and not applied and mode != "pending":
        raise BerthError("task_failed", "it stays larger until its next restart, and later steps may need the room")


def _with_pending_size_withdrawn(work: Work, vm: Vm, host: str) -> Vm:
    """Withdraws it before its mark is replaced, or a run that died in between would leave it to pass for another's."""
    certain(work.resizer).resize(vm, vm.size, host, "pending")
    return replace(vm, marks=replace(vm.marks, resizing_to=None))
