"""The action `create`: makes a VM, or finishes one that is half made."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..model import Marks, Mobility, Vm
from ..speed import altered
from .on_vm import VmStep
from .step import Now
from .tag import retagged
from .terms import Terms

_FREE_TO_MOVE = Mobility()


@dataclass(frozen=True, kw_only=True)
class CreateVm(VmStep):
    """It has a `vm_id` only if it finishes a creation that was begun."""

    action = "create"
    noun = "new VM"
    disturbs = False

    host: str = field()

    @classmethod
    def resuming(cls, vm: Vm) -> CreateVm:
        return cls(vm=vm.name, vm_id=vm.id, vm_uid=vm.uid, host=vm.host, reason="resume")

    @property
    def arrives_on(self) -> str:
        return self.host

    @property
    def finishes_a_move(self) -> bool:
        return False

    def replaces(self, terms: Terms) -> Vm | None:
        new = self.vm_in(terms) if terms.draining else None
        return terms.fleet.vms.get(new.marks.replaces or "") if new else None

    def marks_after(self, terms: Terms, vm: Vm) -> Marks:
        """A half-made VM ends with the marks that are asked for now."""
        return terms.new_vms.get(vm.name, vm).marks

    def _effect(self, before: Vm, vm: Vm) -> Vm:
        tags = retagged(before, vm.marks)
        if before.host:
            return altered(vm, running=True, tags=tags)
        # Its image binds a VM only until it exists.
        return altered(vm, running=True, tags=tags, staging=None, mobility=_FREE_TO_MOVE)

    def is_done(self, now: Now) -> bool:
        return any(vm.host == self.host for vm in now.terms.fleet.named(self.vm) if vm.owned and not vm.half_made)

    def is_wanted(self, now: Now) -> bool:
        return super().is_wanted(now) or (self._given_up_on(now) and not now.terms.draining)

    def has_an_effect(self, terms: Terms) -> bool:
        begun = any(vm.half_made for vm in terms.fleet.named(self.vm))
        return self.vm in terms.new_vms and begun == bool(self.vm_id)
