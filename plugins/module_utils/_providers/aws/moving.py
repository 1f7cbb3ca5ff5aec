"""Stops and starts instances, and moves them: stop, change the placement, start."""

from __future__ import annotations

from collections.abc import Callable

from ..._engine.errors import BerthError
from ..._engine.model import Vm
from ..failures import NoEffect
from ..waiting import ticks, timed_out
from . import room
from .api import Api, Guard, Json, Refused
from .launching import did_not_start
from .listing import GONE, await_reading, host_of, instances_by_id, state_of

# An instance that still reads as stopped after this long did not start. Before, the read may only be late.
_LONGEST_LAG = 15.0
_SETTLED = ("running", "stopped")


class Mover:
    def __init__(self, api: Api, guard: Guard, timeout: float, warnings: list[str]) -> None:
        self._api = api
        self._guard = guard
        self._timeout = timeout
        self._warnings = warnings

    def stop(self, vm: Vm) -> None:
        """Never forced: a guest that will not shut down is left to AWS's own limit."""
        if state_of(self._settled(vm)) == "running":
            self._api.ec2.write("stop_instances", self._guard, InstanceIds=[vm.id])
            self._until(vm, lambda one: state_of(one) == "stopped", "stop")

    def start(self, vm: Vm) -> None:
        """One that a dead run left stopped in the middle of a drain goes back if it cannot start."""
        here = host_of(self._settled(vm))
        try:
            self._start(vm)
        except BerthError as error:
            if not (vm.unfinished and vm.marks.home) or vm.marks.home == here or not _is_final(error):
                raise
            self._warnings.append(f"{vm.name}: {self._go_back(vm, vm.marks.home, here, error)}")

    def move(self, vm: Vm, target: str, mode: str) -> None:
        instance = self._settled(vm)
        if host_of(instance) != target:
            if state_of(instance) == "running":
                self._prepare_to_stop(vm, target, mode)
            try:
                self.stop(vm)
                self._place(vm, target)
            except Refused as error:  # it is still on its host, and the caller starts it there
                raise (BerthError if error.after_unclear else NoEffect)(error.code, str(error)) from None
        try:
            if mode == "restart":
                self._start(vm)
        except BerthError as error:
            if not _is_final(error):
                raise
            raise NoEffect("task_failed", self._go_back(vm, vm.host, target, error)) from None

    def _prepare_to_stop(self, vm: Vm, target: str, mode: str) -> None:
        if mode != "restart":
            raise NoEffect("vm_changed", "it was started after the plan was made, and was left running")
        looks = room.looks(self._api, target, self._timeout)
        if not any(room.has_slot(host, vm.instance_type or "") for host, _ in looks):
            raise NoEffect("task_failed", f"{target} has no free {vm.instance_type} any more, so it was not stopped")

    def _go_back(self, vm: Vm, source: str, target: str | None, error: BerthError) -> str:
        """Returns what happened, once the instance runs where it came from."""
        problem = f"it did not start on {target} ({error})"
        try:
            self._place(vm, source)
            self._start(vm)
        except BerthError as second:
            raise BerthError(
                "task_failed", f"{problem}, and going back to {source} failed too ({second}). It is STOPPED"
            ) from None
        return f"{problem}, and is running on {source} again"

    def _place(self, vm: Vm, host: str) -> None:
        placement = {"HostId": host, "Tenancy": "host", "Affinity": "host"}
        self._api.ec2.write("modify_instance_placement", self._guard, InstanceId=vm.id, **placement)
        self._until(vm, lambda one: host_of(one) == host, f"be placed on {host}")

    def _start(self, vm: Vm) -> None:
        instance = self._settled(vm)
        if state_of(instance) == "running":
            return
        for host, last in room.looks(self._api, host_of(instance) or "", self._timeout):
            if last or room.has_slot(host, vm.instance_type or ""):
                break
        self._api.ec2.write("start_instances", self._guard, InstanceIds=[vm.id])
        self._await_running(vm, instance.get("StateReason"))

    def _await_running(self, vm: Vm, earlier_reason: Json | None) -> None:
        began = False
        for spent in ticks(self._timeout):
            instance = self._until(vm, bool, "be listed")
            state = state_of(instance)
            if state == "running":
                return
            began = began or state == "pending" or instance.get("StateReason") not in (earlier_reason, None)
            if state == "stopped" and (began or spent > _LONGEST_LAG):
                raise did_not_start(instance)
        raise timed_out(self._timeout, f"{vm.name} to start")

    def _settled(self, vm: Vm) -> Json:
        return self._until(vm, lambda one: state_of(one) in _SETTLED, "finish starting or stopping")

    def _until(self, vm: Vm, holds: Callable[[Json], bool], what: str) -> Json:
        def read() -> Json | None:
            instance = instances_by_id(self._api, [vm.id]).get(vm.id)
            if instance and state_of(instance) in GONE:
                raise BerthError("vm_changed", f"{vm.id} was terminated during the run")
            return instance

        return await_reading(read, holds, self._timeout, f"{vm.name} to {what}")


def _is_final(error: BerthError) -> bool:
    """The instance is known to be stopped. After a timeout or an unclear reply it may be starting."""
    return (isinstance(error, Refused) and not error.after_unclear) or error.code == "task_failed"
