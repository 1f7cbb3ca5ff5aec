"""Moves and resizes instances: stop, change the type or the host, start, and go back if that fails."""

from __future__ import annotations

from ...._engine.errors import BerthError
from ...._engine.model import Size, Vm
from ...common.failures import HostNotReady, NoEffect
from ..client import Api, Refused
from ..read.instances import NO_HOST
from ..read.listing import affinity_of, host_of, state_of
from ..read.memory import Memory
from . import room
from .controls import Controls, Slot, left_it_stopped
from .origins import Origins


class Mover:
    def __init__(
        self, api: Api, memory: Memory, controls: Controls, origins: Origins, timeout: float, warnings: list[str]
    ) -> None:
        self._api = api
        self._memory = memory
        self._controls = controls
        self._origins = origins
        self._timeout = timeout
        self._warnings = warnings

    def stop(self, vm: Vm) -> None:
        if state_of(self._controls.settled(vm)) == "running":
            self._refuse_after_a_failed_start()
            self._controls.stop(vm)

    def start(self, vm: Vm) -> None:
        """One that a dead run left stopped in the middle of a drain or a resize goes back if it cannot start."""
        instance = self._controls.settled(vm)
        if state_of(instance) == "running":
            return
        here = Slot(host_of(instance) or _slot_of(vm).host, instance["InstanceType"])
        try:
            self._controls.shift(vm, here)
            self._controls.start(vm, here)
        except BerthError as error:
            if not left_it_stopped(error):
                raise
            home = vm.marks.home if vm.unfinished else None
            origin = self._origins.of(vm) or Slot(home or here.host, here.instance_type)
            if origin == here:
                raise BerthError("task_failed", f"it did not start on {here.host} ({error}). It is STOPPED") from None
            self._warnings.append(f"{vm.name}: {self._go_back(vm, origin, here, error)}")

    def move(self, vm: Vm, target: str, mode: str) -> None:
        if affinity_of(self._controls.settled(vm)) != "host":  # once it is stopped, it may not say where it was
            self._origins.note(vm)
        self._relocate(vm, Slot(target, vm.instance_type or ""), mode, shrinks_in_place=False)

    def resize(self, vm: Vm, size: Size, target: str, mode: str) -> None:
        self._origins.note(vm)
        self._relocate(vm, Slot(target, size.instance_type or ""), mode, target == vm.host and vm.size.holds(size))

    def _relocate(self, vm: Vm, goal: Slot, mode: str, shrinks_in_place: bool) -> None:
        origin = self._origins.of(vm) or _slot_of(vm)
        instance = self._controls.settled(vm)
        running = state_of(instance) == "running"
        try:
            if not running:
                self._carry_out(vm, origin, goal, mode, running)
            elif Slot.of(instance) != goal:
                self._prepare_to_stop(vm, goal, mode, shrinks_in_place)
                self._carry_out(vm, origin, goal, mode, running)
        except NoEffect:
            self._origins.forget(vm)
            raise
        self._origins.forget(vm)

    def _prepare_to_stop(self, vm: Vm, goal: Slot, mode: str, shrinks_in_place: bool) -> None:
        if mode != "restart":
            raise NoEffect("vm_changed", "it was started after the plan was made, and was left running")
        hosts = (host for host, _ in room.looks(self._api, goal.host or "", self._timeout))
        # A smaller type fits in the room that the instance leaves.
        if not any(
            room.is_open(host) if shrinks_in_place else room.has_slot(host, goal.instance_type) for host in hosts
        ):
            problem = f"{goal.host} has no free {goal.instance_type} any more, so it was not stopped"
            raise NoEffect("task_failed", problem)
        self._refuse_after_a_failed_start()

    def _refuse_after_a_failed_start(self) -> None:
        """The step that failed takes minutes to go back, and is not reported until then."""
        if name := self._memory.did_not_start:
            raise NoEffect("task_failed", f"it was not stopped, since {name} did not start")

    def _carry_out(self, vm: Vm, origin: Slot, goal: Slot, mode: str, running: bool) -> None:
        try:
            self._leave(vm, origin, goal, mode, running)
            if mode == "restart":
                self._arrive(vm, origin, goal)
        except BerthError as error:
            if mode != "restart" or isinstance(error, NoEffect) or error.code in ("task_failed", "vm_changed"):
                raise
            raise BerthError(error.code, f"{error}. It may be STOPPED until this is run again") from None

    def _leave(self, vm: Vm, origin: Slot, goal: Slot, mode: str, running: bool) -> None:
        try:
            if running:
                self._controls.stop(vm)
                running = False
            self._controls.shift(vm, goal)
        except Refused as error:
            if error.after_unclear:
                raise
            # A read may be refused too, after a stop that was not.
            if not running or state_of(self._controls.settled(vm)) == "stopped":
                self._undo(vm, origin, mode, error)
            raise NoEffect(error.code, str(error)) from None

    def _arrive(self, vm: Vm, origin: Slot, goal: Slot) -> None:
        try:
            self._controls.start(vm, goal)
        except BerthError as error:
            if not left_it_stopped(error):
                raise
            self._memory.did_not_start = vm.name
            raise NoEffect("task_failed", self._go_back(vm, origin, goal, error)) from None

    def _go_back(self, vm: Vm, origin: Slot, tried: Slot, error: BerthError) -> str:
        """Returns what happened, once the instance runs as it did before."""
        problem = f"it did not start {tried.told_from(origin)} ({error})"
        self._undo(vm, origin, "restart", problem)
        return f"{problem}, and is running {origin.told_from(tried)} again"

    def _undo(self, vm: Vm, origin: Slot, mode: str, problem: object) -> None:
        try:
            self._controls.shift(vm, origin)
            if mode == "restart":
                self._controls.start(vm, origin)
        except HostNotReady as second:
            raise HostNotReady(f"{problem}, and was STOPPED until it could go back: {second}", second.host) from None
        except BerthError as second:
            state = "It is STOPPED" if left_it_stopped(second) else "It may be STOPPED"
            problem = f"{problem}, and going back to {origin.host} failed too ({second}). {state}"
            raise BerthError("task_failed", problem) from None


def _slot_of(vm: Vm) -> Slot:
    return Slot(None if vm.host == NO_HOST else vm.host, vm.instance_type or "")
