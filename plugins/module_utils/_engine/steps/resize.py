"""The action `resize`: gives a VM another size."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from ..model import Marks, Size, Vm
from ..model.move_cost import Copies
from ..speed import altered
from .move import MODES
from .on_vm import ExistingVmStep
from .step import Now
from .terms import Terms


@dataclass(frozen=True, kw_only=True)
class ResizeVm(ExistingVmStep):
    """It has either a `host`, or a `source` and a `target`.

    A VM that is stopped for it can start on another host, as one whose new type its own host lacks must.
    """

    action = "resize"
    modes = (*MODES, "pending")
    noun = "resize"

    size: Size = field()
    mode: str = field()
    host: str | None = None
    source: str | None = None
    target: str | None = None
    copies: Copies | None = field(default=None, compare=False)

    @classmethod
    def to(cls, vm: Vm, size: Size, mode: str, target: str | None = None) -> ResizeVm:
        step = cls(vm=vm.name, vm_id=vm.id, vm_uid=vm.uid, size=size, mode=mode)
        return altered(step, source=vm.host, target=target) if target else altered(step, host=vm.host)

    @classmethod
    def keys(cls, given: Collection[str]) -> tuple[set[str], set[str]]:
        needed, known = super().keys(given)
        where, other = ({"source", "target"}, {"host"}) if "target" in given else ({"host"}, {"source", "target"})
        return needed | where, known - other

    def describe(self) -> str:
        where = f"{self.source} -> {self.target}" if self.target else f"on {self.host}"
        return f"{self.vm}: resize to {self.size}, {where} ({self.mode})"

    def marks_after(self, terms: Terms, vm: Vm) -> Marks:
        return replace(vm.marks, resizing_to=self.size if self.mode == "pending" else None)

    def _effect(self, before: Vm, vm: Vm) -> Vm:
        return resized(vm, self.size, self.mode)

    def _is_done_to(self, vm: Vm, now: Now) -> bool:
        """A VM that has to wait for room may be resized twice."""
        own = [step for step in now.steps_on(vm.id) if isinstance(step, ResizeVm)]
        own = own[[one.id for one in own].index(self.id) :]
        return any(one.size == configured(vm) and (one.mode == "pending" or one.size == vm.size) for one in own)

    def is_wanted(self, now: Now) -> bool:
        """The verifier judges the size."""
        return self.vm_id in now.terms.new_sizes

    def can_be_spared(self, terms: Terms) -> bool:
        """A resize can wait for another time."""
        return True

    def _would_change(self, vm: Vm, terms: Terms) -> bool:
        """A resize speaks for itself, and needs no fresh step to match it."""
        return False


def configured(vm: Vm) -> Size:
    """Its size, or the one that Berth has left pending. Somebody else's pending change is not Berth's to complete."""
    ours = vm.sizing.pending is not None and vm.sizing.pending == vm.marks.resizing_to
    return vm.sizing.pending if ours and vm.sizing.pending else vm.size


def resized(vm: Vm, size: Size, mode: str | None) -> Vm:
    """The VM at a new size, before its marks and the policy are seen to. What can change at once does not wait."""
    now, is_live = vm.size, vm.sizing.is_live
    if mode != "pending":
        now = size
    elif is_live(now, replace(now, cpu=size.cpu)):
        now = replace(now, cpu=size.cpu)
    if is_live(now, replace(now, memory=size.memory)):
        now = replace(now, memory=size.memory)
    return altered(vm, **vars(now), sizing=replace(vm.sizing, pending=None if now == size else size))
