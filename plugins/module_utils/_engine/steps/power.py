"""The actions `stop` and `start`, for a VM that stays on a drained host."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..model import Marks, Vm
from ..speed import altered
from .on_vm import InPlace
from .step import Now
from .terms import Terms

POWER_OFF = "power_off"  # the mode of a stop that the guest is not told of


@dataclass(frozen=True, kw_only=True)
class StopVm(InPlace):
    action = "stop"
    modes = (POWER_OFF,)
    noun = "stop"

    mode: str | None = None

    @classmethod
    def on(cls, vm: Vm, reason: str | None = None) -> StopVm:
        return replace(super().on(vm, reason), mode=POWER_OFF if vm.mobility.powers_off else None)

    @property
    def verb(self) -> str:
        return "power off" if self.mode == POWER_OFF else "stop"

    @property
    def harm(self) -> str:
        return "stopped"

    def describe(self) -> str:
        return f"{self.vm}: power off on {self.host}" if self.mode == POWER_OFF else super().describe()

    def marks_after(self, terms: Terms, vm: Vm) -> Marks:
        return replace(vm.marks, stopped_for=vm.host)

    def _effect(self, before: Vm, vm: Vm) -> Vm:
        return altered(vm, running=False)

    def _is_done_to(self, vm: Vm, now: Now) -> bool:
        if now.terms.draining and not vm.running:
            # A hook may have stopped it, and it is the mark that starts it again.
            return vm.marks.stopped_for == vm.host
        return not (vm.running or self._is_still_due(now))

    def is_wanted(self, now: Now) -> bool:
        vm = self.vm_in(now.terms)
        return bool(now.terms.draining) if vm and not vm.running else super().is_wanted(now)

    def _would_change(self, vm: Vm, terms: Terms) -> bool:
        return vm.running or vm.marks.stopped_for != vm.host


@dataclass(frozen=True, kw_only=True)
class StartVm(InPlace):
    action = "start"
    noun = "start"

    @property
    def restores_service(self) -> bool:
        return True

    def marks_after(self, terms: Terms, vm: Vm) -> Marks:
        return vm.marks if self.finishes_a_move else replace(vm.marks, stopped_for=None)

    def _effect(self, before: Vm, vm: Vm) -> Vm:
        return altered(vm, running=True)

    def _is_done_to(self, vm: Vm, now: Now) -> bool:
        return vm.running and not self._is_still_due(now)

    def _would_change(self, vm: Vm, terms: Terms) -> bool:
        return not vm.running
