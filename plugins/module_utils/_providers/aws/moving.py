"""Stops and starts instances, and moves them: stop, change the placement, start."""

from __future__ import annotations

from collections.abc import Callable

from ..._engine.errors import BerthError
from ..._engine.model import Vm
from ..failures import NoEffect, Unclear
from ..waiting import ticks, timed_out
from . import listing, room
from .api import Api, Guard, Json, Refused
from .launching import did_not_start
from .listing import GONE, await_reading, host_of, instances_by_id, state_of
from .memory import Memory

_SETTLED = ("running", "stopped")


class Mover:
    def __init__(self, api: Api, memory: Memory, guard: Guard, timeout: float, warnings: list[str]) -> None:
        self._api = api
        self._memory = memory
        self._guard = guard
        self._timeout = timeout
        self._warnings = warnings

    def stop(self, vm: Vm) -> None:
        """Never forced: a guest that will not shut down is left to AWS's own limit."""
        if state_of(self._settled(vm)) == "running":
            self._stop(vm)

    def start(self, vm: Vm) -> None:
        """One that a dead run left stopped in the middle of a drain goes back if it cannot start."""
        instance = self._settled(vm)
        if state_of(instance) == "running":
            return
        here = host_of(instance)
        try:
            self._start(vm, here)
        except BerthError as error:
            if not _is_final(error):
                raise
            if not (vm.unfinished and vm.marks.home) or vm.marks.home == here:
                raise BerthError(error.code, f"it did not start on {here} ({error}). It is STOPPED") from None
            self._warnings.append(f"{vm.name}: {self._go_back(vm, vm.marks.home, here, error)}")

    def move(self, vm: Vm, target: str, mode: str) -> None:
        instance = self._settled(vm)
        arrived, running = host_of(instance) == target, state_of(instance) == "running"
        if running and arrived:
            return
        if running:
            self._prepare_to_stop(vm, target, mode)
        try:
            if not arrived:
                self._leave(vm, target, mode, running)
            if mode == "restart":
                self._arrive(vm, target)
        except BerthError as error:
            if mode != "restart" or isinstance(error, NoEffect) or error.code in ("task_failed", "vm_changed"):
                raise
            raise BerthError(error.code, f"{error}. It may be STOPPED until this is run again") from None

    def _leave(self, vm: Vm, target: str, mode: str, running: bool) -> None:
        try:
            if running:
                self._stop(vm)
            self._place(vm, target)
        except Refused as error:
            if error.after_unclear:
                raise
            if mode == "restart" and state_of(self._settled(vm)) == "stopped":
                self._start_again(vm, error)
            raise NoEffect(error.code, str(error)) from None

    def _start_again(self, vm: Vm, error: BerthError) -> None:
        try:
            self._start(vm, vm.host)
        except BerthError as second:
            problem = f"{error}, and starting it on {vm.host} again failed too ({second}). It is STOPPED"
            raise BerthError("task_failed", problem) from None

    def _arrive(self, vm: Vm, target: str) -> None:
        try:
            self._start(vm, target)
        except BerthError as error:
            if not _is_final(error):
                raise
            raise NoEffect("task_failed", self._go_back(vm, vm.host, target, error)) from None

    def _stop(self, vm: Vm) -> None:
        self._api.ec2.write("stop_instances", self._guard, InstanceIds=[vm.id])
        self._confirm(vm, "state", lambda one: state_of(one) == "stopped", "stop")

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
            self._start(vm, source)
        except BerthError as second:
            raise BerthError(
                "task_failed", f"{problem}, and going back to {source} failed too ({second}). It is STOPPED"
            ) from None
        return f"{problem}, and is running on {source} again"

    def _place(self, vm: Vm, host: str) -> None:
        placement = {"HostId": host, "Tenancy": "host", "Affinity": "host"}
        self._api.ec2.write("modify_instance_placement", self._guard, InstanceId=vm.id, **placement)
        self._confirm(vm, "host", lambda one: host_of(one) == host, f"be placed on {host}")

    def _start(self, vm: Vm, host_id: str | None) -> None:
        """It is known to be stopped, so a read that says otherwise is a late one, and does not spare the call."""
        earlier_reason = self._as_stopped(vm).get("StateReason")
        for host, last in room.looks(self._api, host_id, self._timeout) if host_id else ():
            if last or room.has_slot(host, vm.instance_type or ""):
                break
        unanswered = None
        try:
            self._api.ec2.write("start_instances", self._guard, InstanceIds=[vm.id])
        except (Refused, Unclear) as error:
            if _is_final(error):
                raise
            unanswered = BerthError("task_failed", str(error))
        if state_of(instance := self._after_starting(vm, host_id, earlier_reason)) != "running":
            raise unanswered or did_not_start(instance)
        self._memory.expect(vm.id, "state", lambda one: state_of(one) == "running")

    def _as_stopped(self, vm: Vm) -> Json:
        for _ in ticks(listing.LONGEST_LAG):
            if state_of(instance := self._settled(vm)) == "stopped":
                break
        return instance

    def _after_starting(self, vm: Vm, host_id: str | None, earlier_reason: Json | None) -> Json:
        """The instance, once it runs or has fallen back. A late read shows it stopped, or running where it was."""
        began = False
        for spent in ticks(self._timeout):
            instance = self._until(vm, bool, "be listed")
            state, caught_up = state_of(instance), spent > listing.LONGEST_LAG
            began = began or state == "pending" or instance.get("StateReason") not in (earlier_reason, None)
            if state in _SETTLED and (caught_up or (host_of(instance) == host_id and (began or state == "running"))):
                return instance
        raise timed_out(self._timeout, f"{vm.name} to start")

    def _confirm(self, vm: Vm, aspect: str, holds: Callable[[Json], bool], what: str) -> None:
        self._until(vm, holds, what)
        self._memory.expect(vm.id, aspect, holds)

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
