"""The single changes that a move or a resize is made of. Each returns once a read shows its outcome."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...._engine.errors import BerthError
from ...._engine.model import Vm
from ...common.failures import HostNotReady, Unclear
from ...common.waiting import ticks, timed_out
from ...interface import Guard, Json
from ..client import Api, Refused
from ..read import hosts, listing
from ..read.listing import GONE, affinity_of, await_reading, host_of, read_instance, shows, state_of
from ..read.memory import Memory
from . import room
from .create import did_not_start

_SETTLED = ("running", "stopped")


@dataclass(frozen=True)
class Slot:
    """Where an instance runs, and as what. Either changes only while it is stopped."""

    host: str | None
    instance_type: str

    @classmethod
    def of(cls, instance: Json) -> Slot:
        return cls(host_of(instance), instance["InstanceType"])

    def told_from(self, other: Slot) -> str:
        return f"on {self.host}" + (f" as {self.instance_type}" if self.instance_type != other.instance_type else "")


def left_it_stopped(error: BerthError) -> bool:
    """Whether a start is known to have failed. After a timeout or an unclear reply it may be under way."""
    return (isinstance(error, Refused) and not error.after_unclear) or error.code == "task_failed"


class Controls:
    def __init__(self, api: Api, memory: Memory, guard: Guard, timeout: float) -> None:
        self._api = api
        self._memory = memory
        self._guard = guard
        self._timeout = timeout

    def settled(self, vm: Vm) -> Json:
        """The instance, once it is running or stopped, and in the slot that this run last gave it."""
        known = [self._memory.expected(vm.id, aspect) for aspect in ("type", "host")]

        def holds(one: Json) -> bool:
            return state_of(one) in _SETTLED and all(shown(one) for shown in known)

        return self._until(vm, holds, "finish starting or stopping")

    def stop(self, vm: Vm) -> None:
        """Never forced: a guest that will not shut down is left to AWS's own limit."""
        began = shows(self._api, vm.id, lambda one: state_of(one) in ("stopping", "stopped"))
        self._api.ec2.write("stop_instances", self._guard, began, InstanceIds=[vm.id])
        self._confirm(vm, "state", lambda one: state_of(one) == "stopped", "stop")

    def shift(self, vm: Vm, slot: Slot) -> None:
        """The type comes first, since a host may refuse an instance of a type that it does not run."""
        now = Slot.of(instance := self.settled(vm))
        if now.instance_type != slot.instance_type:
            self._change_type(vm, slot.instance_type)
        if slot.host and now.host != slot.host:
            self._place(vm, slot.host, affinity_of(instance))

    def start(self, vm: Vm, slot: Slot) -> None:
        """It is known to be stopped, so a read that says otherwise is a late one, and does not spare the call."""
        earlier_reason = self._as_stopped(vm).get("StateReason")
        for host, last in room.looks(self._api, slot.host, self._timeout) if slot.host else ():
            if slot.host and hosts.is_scrubbed(host):
                raise HostNotReady(f"AWS is scrubbing {slot.host}, which takes hours", slot.host)
            if last or room.has_slot(host, slot.instance_type):
                break
        began = shows(self._api, vm.id, lambda one: state_of(one) in ("pending", "running") and Slot.of(one) == slot)
        unanswered = None
        try:
            self._api.ec2.write("start_instances", self._guard, began, InstanceIds=[vm.id])
        except (Refused, Unclear) as error:
            if left_it_stopped(error):
                raise
            unanswered = BerthError("task_failed", str(error))
        try:
            instance = self._after_starting(vm, slot, earlier_reason)
        except Refused as error:  # it is a read that was refused, so the instance may well be running
            raise BerthError(error.code, str(error)) from None
        if state_of(instance) != "running":
            raise unanswered or did_not_start(self._api, instance)
        self._memory.expect(vm.id, "state", lambda one: state_of(one) == "running")
        if affinity_of(instance) != "host" and slot.host and host_of(instance) not in (slot.host, None):
            self._memory.expect(vm.id, "host", bool)
            problem = f"it has no host affinity, and AWS started it on {host_of(instance)} in place of {slot.host}"
            raise BerthError("vm_changed", f"{problem}. It is running there")

    def _change_type(self, vm: Vm, name: str) -> None:
        def changed(one: Json) -> bool:
            return bool(one["InstanceType"] == name)

        done = shows(self._api, vm.id, changed)
        self._api.ec2.write(
            "modify_instance_attribute", self._guard, done, InstanceId=vm.id, InstanceType={"Value": name}
        )
        self._confirm(vm, "type", changed, f"become {name}")

    def _place(self, vm: Vm, host: str, affinity: str | None) -> None:
        """It keeps its affinity. Unless that is `host`, it may name no host for as long as it is stopped."""

        def placed(one: Json) -> bool:
            return host_of(one) == host

        done, placement = shows(self._api, vm.id, placed), {"HostId": host, "Tenancy": "host", "Affinity": affinity}
        self._api.ec2.write("modify_instance_placement", self._guard, done, InstanceId=vm.id, **placement)
        if affinity == "host":
            self._confirm(vm, "host", placed, f"be placed on {host}")
            return
        for _ in ticks(listing.LONGEST_LAG):
            if done():
                break
        self._confirm(vm, "host", lambda one: host_of(one) in (host, None), f"be placed on {host}")

    def _as_stopped(self, vm: Vm) -> Json:
        for _ in ticks(listing.LONGEST_LAG):
            if state_of(instance := self.settled(vm)) == "stopped":
                break
        return instance

    def _after_starting(self, vm: Vm, slot: Slot, earlier_reason: Json | None) -> Json:
        """The instance, once it runs or has fallen back. A late read shows it stopped, or running as it was."""
        began = False
        for spent in ticks(self._timeout):
            instance = self._until(vm, bool, "be listed")
            state, caught_up = state_of(instance), spent > listing.LONGEST_LAG
            began = began or state == "pending" or instance.get("StateReason") not in (earlier_reason, None)
            if state in _SETTLED and (caught_up or (Slot.of(instance) == slot and (began or state == "running"))):
                return instance
        raise timed_out(self._timeout, f"{vm.name} to start")

    def _confirm(self, vm: Vm, aspect: str, holds: Callable[[Json], bool], what: str) -> None:
        self._until(vm, holds, what)
        self._memory.expect(vm.id, aspect, holds)

    def _until(self, vm: Vm, holds: Callable[[Json], bool], what: str) -> Json:
        def read() -> Json | None:
            instance = read_instance(self._api, vm.id)
            if instance and state_of(instance) in GONE:
                raise BerthError("vm_changed", f"{vm.id} was terminated during the run")
            return instance

        return await_reading(read, holds, self._timeout, f"{vm.name} to {what}")
