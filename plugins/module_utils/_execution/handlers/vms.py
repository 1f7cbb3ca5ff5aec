"""Stops, starts, marks and deletes VMs."""

from __future__ import annotations

from ..._engine.errors import BerthError
from ..._engine.model import Vm
from ..._engine.steps import DeleteVm, StartVm, StopVm, TagVm
from ..._engine.steps.tag import ready
from ..._providers.common.waiting import sleep
from .work import Work


def tag(work: Work, step: TagVm) -> None:
    vm = work.vms[step.vm_id]
    work.mark(vm, step)
    work.finish(vm, step)


def stop(work: Work, step: StopVm) -> None:
    vm = work.vms[step.vm_id]
    work.mark(vm, step)  # first, or a run that died here would leave it off for good
    work.writer.stop(vm)
    work.finish(vm, step)


def start(work: Work, step: StartVm) -> None:
    vm = work.vms[step.vm_id]
    work.writer.start(vm)
    work.mark(vm, step)
    work.finish(vm, step)
    if vm.start_delay and any(isinstance(later, StartVm) and step.id in later.after for later in work.draft.steps):
        sleep(vm.start_delay)


def delete(work: Work, step: DeleteVm) -> None:
    vm = work.vms[step.vm_id]
    if work.draft.draining:
        _hand_over(work, vm)
    if vm.half_made and vm.id in work.intents:
        work.writer.discard(work.claim_of(vm.id))
    else:
        work.writer.delete(vm)
    work.finish(vm, step)


def _hand_over(work: Work, old: Vm) -> None:
    """Marks the replacement as ready. From then on it is the VM, and a rerun does not test it again."""
    new = work.draft.fleet.replacement_of(old)
    if new is None or new.half_made:
        raise BerthError("vm_changed", f"{old.name} has no finished replacement, so it was not deleted")
    work.writer.write_marks(new, ready(new.marks))
