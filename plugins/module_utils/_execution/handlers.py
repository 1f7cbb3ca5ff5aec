"""What each kind of step does, in an order that leaves enough behind for a rerun if the run dies anywhere."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from .._engine.errors import BerthError, certain
from .._engine.fit.explanations import describe
from .._engine.goals.resize.right_size import configured
from .._engine.model import Vm
from .._engine.model.request import Request
from .._engine.plan.draft import Draft, Step
from .._engine.plan.effects import homeless, host_after, marks_after, ready, vm_after
from .._engine.plan.resume import lost_place
from .._providers.common.failures import IdTaken, NoEffect
from .._providers.interface import Records, Resizer, Writer
from .cancelling import see_step_through
from .intents import Intent, has_id

_ID_ATTEMPTS = 10


class Actions:
    def __init__(
        self,
        writer: Writer,
        records: Records,
        draft: Draft,
        requests: Mapping[str, Request],
        intents: Mapping[str, Intent],
        resizer: Resizer | None = None,
    ) -> None:
        self._resizer = resizer
        self._writer = writer
        self._records = records
        self._draft = draft
        self._requests = requests
        self._intents = dict(intents)  # by VM id
        self._vms = dict(draft.fleet.vms)  # as they are by now
        self._ids_spoken_for = {intent.vm_id for intent in intents.values()}
        self._id_lock = threading.Lock()

    def run(self, step: Step) -> str | None:
        """Returns the id of a new VM that has yet to boot."""
        if step.action == "create":
            return self._create(step)
        if step.vm_id is None:
            self._change_cordon(step)
        elif step.action == "move":
            self._move(step)
        elif step.action == "resize":
            self._resize(self._vms[step.vm_id], step)
        else:
            vm = self._vms[step.vm_id]
            {"stop": self._stop, "start": self._start, "tag": self._mark, "delete": self._delete}[step.action](vm, step)
            self._finish(vm, step)
        return None

    def _change_cordon(self, step: Step) -> None:
        host, owner = self._draft.fleet.hosts[step.host or ""], self._draft.cordon.owner
        if cordon := host_after(self._draft, host, step).cordon_of(owner):
            self._writer.set_cordon(host.name, cordon)
        else:
            self._writer.lift_cordon(host.name, owner)

    def _mark(self, vm: Vm, step: Step) -> None:
        if not step.finishes_a_move:
            self._writer.write_marks(vm, marks_after(self._draft, vm, step))

    def _stop(self, vm: Vm, step: Step) -> None:
        self._mark(vm, step)  # first, or a run that died here would leave it off for good
        self._writer.stop(vm)

    def _start(self, vm: Vm, step: Step) -> None:
        self._writer.start(vm)
        self._mark(vm, step)

    def _delete(self, vm: Vm, step: Step) -> None:
        if self._draft.draining:
            self._hand_over(vm)
        if vm.half_made and vm.id in self._intents:
            self._writer.discard(self._intents[vm.id].claim)
        else:
            self._writer.delete(vm)

    def _hand_over(self, old: Vm) -> None:
        """From this mark on the replacement is the VM, and a rerun does not test it again."""
        new = self._draft.fleet.replacement_of(old)
        if new is None or new.half_made:
            raise BerthError("vm_changed", f"{old.name} has no finished replacement, so it was not deleted")
        self._writer.write_marks(new, ready(new.marks))

    def _remember(self, key: str, intent: Intent) -> None:
        self._records.create(intent.record_name, intent.content)
        self._intents[key] = intent

    def _forget(self, key: str) -> None:
        if intent := self._intents.pop(key, None):
            self._records.delete(intent.record_name)

    def _finish(self, vm: Vm, step: Step) -> None:
        self._forget(vm.id)
        self._vms[vm.id] = vm_after(self._draft, vm, step)

    def _create(self, step: Step) -> str | None:
        vm, host = self._draft.new_vms[step.vm or ""], step.host or ""
        key = step.vm_id or vm.id
        if step.vm_id and key not in self._intents:  # it was made and marked, and never came up
            self._writer.write_marks(self._vms[key], vm.marks)
            return key
        if step.vm_id:
            self._require_its_place(self._vms[key])
        booting = None
        for attempt in range(1, _ID_ATTEMPTS + 1):
            if key not in self._intents:
                with self._id_lock:
                    vm_id = self._writer.claim_id(vm, self._ids_spoken_for)
                    self._ids_spoken_for.add(vm_id)
                self._remember(key, Intent.to_create(vm, vm_id, host))
            try:
                claim = self._intents[key].claim
                booting = self._writer.create(claim, self._requests[vm.name], vm, host, self._draft.fleet)
                break
            except NoEffect as error:
                self._forget(key)
                if not isinstance(error, IdTaken) or attempt == _ID_ATTEMPTS:
                    raise
        self._forget(key)
        return booting

    def _require_its_place(self, vm: Vm) -> None:
        """Its intent stays, since the host may hold a VM that the provider does not list."""
        if not has_id(vm) and (refusal := lost_place(self._draft, vm)):
            raise BerthError(
                "no_fit",
                f"its place was taken after it was begun. {vm.host}: {describe(refusal)}. "
                "Make room there, or drop it with `state: absent` to have it placed afresh",
            )

    def _move(self, step: Step) -> None:
        """Moves a VM together with those that the provider would take along anyway."""
        leader = self._vms[step.vm_id or ""]
        if leader.host == step.target and leader.unfinished is None:  # it came along with an earlier step
            return
        company = [(leader, step)] + [
            (self._vms[other.vm_id], other)
            for other in self._draft.steps
            if other.vm_id in leader.mobility.moves_with and other.vm_id and other.action == "move"
            if self._vms[other.vm_id].host != other.target
        ]
        for vm, move in company:
            self._set_out(vm, move)
        if any(move.mode == "restart" for _, move in company):
            see_step_through()
        for vm, move in company[1:]:
            if move.mode == "restart":
                self._writer.stop(vm)
        for done, (vm, move) in enumerate(company):
            try:
                self._writer.move(vm, move.target or "", move.mode or "")
            except NoEffect:
                with suppress(BerthError):  # the intents remain, and the first error is the one to tell
                    self._call_off(company[done:])
                raise
            if move.reason == "return":
                self._mark(vm, move)
            self._finish(vm, move)

    def _resize(self, vm: Vm, step: Step) -> None:
        size, target, mode = step.size or vm.size, step.target or vm.host, step.mode or ""
        if vm.running and configured(vm) not in (vm.size, size):
            vm = self._with_pending_size_withdrawn(vm, target)
        if vm.running and vm.sizing.defers:  # first, since a size that is left pending must hold its room
            self._writer.write_marks(vm, replace(vm.marks, resizing_to=size))
        if mode == "restart" or step.target:
            self._remember(vm.id, Intent.to_resize(vm, target, mode))
        try:
            applied = certain(self._resizer).resize(vm, size, target, mode)
        except NoEffect:
            with suppress(BerthError):  # what is left is tidied by the next run, and the first error is the one to tell
                self._writer.write_marks(vm, vm.marks)
                self._forget(vm.id)
            raise
        if applied and vm.sizing.defers:
            self._writer.write_marks(vm, replace(vm.marks, resizing_to=None))
        self._finish(vm, step if applied else replace(step, mode="pending"))
        counted_on = any(step.id in later.after for later in self._draft.steps) and not size.holds(vm.size)
        if counted_on and not applied and mode != "pending":
            raise BerthError("task_failed", "it stays larger until its next restart, and later steps may need the room")

    def _with_pending_size_withdrawn(self, vm: Vm, host: str) -> Vm:
        """Before its mark is replaced, or a run that died in between would leave it to pass for somebody else's."""
        certain(self._resizer).resize(vm, vm.size, host, "pending")
        return replace(vm, marks=replace(vm.marks, resizing_to=None))

    def _set_out(self, vm: Vm, step: Step) -> None:
        # The mark comes first: a later run that finishes the intent does not know where the VM belongs.
        if step.reason == "drain":
            self._mark(vm, step)
        if vm.id not in self._intents:
            self._remember(vm.id, Intent.to_move(vm, step.target or "", step.mode or ""))

    def _call_off(self, company: list[tuple[Vm, Step]]) -> None:
        for vm, step in company:
            if step.mode == "restart":
                self._writer.start(vm)
            # It never left, so it has no home to go back to.
            marks = homeless(vm.marks) if vm.marks.home == vm.host else vm.marks
            self._writer.write_marks(vm, marks)
            self._forget(vm.id)
