"""Powers VMs off and on. However many are waited for, one request a round reads them all.

MAAS can accept a change, fail to make it, and leave no sign of that on record. So a live query comes before each
request, and again when nothing has happened for a while. A change that is asked for twice is made once.
"""

from __future__ import annotations

import threading
from itertools import chain

from ...._engine.errors import BerthError
from ...._engine.model import Vm
from ...common import clock
from ...common.failures import Unclear
from ...common.waiting import pauses, ticks, timed_out
from ...interface import Guard, Json
from ..client import Api
from ..read import hypervisors, machines
from ..read.listing import Listing, machines_by

_TRIES = 6
_WAIT_FOR_A_CHANGE = 2.0  # after the first try, and twice as long after each further one
_WAIT_AFTER_UNCLEAR = 5.0
_NO_CAUSE = "it accepted each request, and only the rack controller's log says why none had any effect"


class Power:
    def __init__(
        self, api: Api, guard: Guard, listing: Listing, timeout: float, grace: float, warnings: list[str]
    ) -> None:
        self._api = api
        self._guard = guard
        self._listing = listing
        self._timeout = timeout
        self._grace = min(grace, timeout)
        self._grace_ends: float | None = None
        self._warnings = warnings
        self._lock = threading.Lock()
        self._watched: set[str] = set()
        self._fresh: dict[str, Json | None] = {}

    def stop(self, vm: Vm) -> None:
        self._listing.reread(vm.id)
        if not self._shuts_down(vm):
            self._switch(vm, "off", stop_mode="soft")  # only a wish: the LXD and virsh drivers cut the power

    def start(self, vm: Vm) -> None:
        machine = self._listing.reread(vm.id)
        if machines.can_be_started(machine):
            self._switch(vm, "on")
        else:
            self._warnings.append(f"{vm.name} is {machine['status_name']} in MAAS, so it was not started")

    def _shuts_down(self, vm: Vm) -> bool:
        """Whether the guest ends a shutdown of its own in time. Hooks run before the task, so its VMs share a wait."""
        if self._grace_ends is None:
            self._grace_ends = clock.now() + self._grace
        if (left := self._grace_ends - clock.now()) <= 0:
            return False
        return any(hypervisors.ask(self._api, vm.id).state == "off" for _ in ticks(left))

    def _switch(self, vm: Vm, state: str, **form: str) -> None:
        deadline, cause = clock.now() + self._timeout, _NO_CAUSE
        for attempt in range(_TRIES):
            if self._is(vm, state):
                return
            if attempt and clock.now() >= deadline:
                raise timed_out(self._timeout, f"{vm.name} to power {state}")
            wait = _WAIT_FOR_A_CHANGE * 2**attempt
            try:
                self._api.write("POST", f"machines/{vm.id}/", self._guard, f"power_{state}", None, **form)
            except Unclear as error:  # from 3.5 on, this is also how a failure is told
                wait, cause = _WAIT_AFTER_UNCLEAR, error.problem
            if self._reaches(vm, state, min(wait, deadline - clock.now())):
                return
        if not self._is(vm, state):
            raise BerthError("task_failed", f"MAAS did not power it {state} in {_TRIES} tries: {cause}")

    def _is(self, vm: Vm, state: str) -> bool:
        answer = hypervisors.await_answer(self._api, vm.id, self._timeout, f"it was not powered {state}")
        machine = self._listing.reread(vm.id)  # after any wait, the id may be another machine's
        if answer.vm_is_missing and state == "on":
            raise BerthError("task_failed", f"MAAS could not power it on: {answer.cause}")
        return answer.vm_is_missing or state == (answer.state if answer.from_hypervisor else machine["power_state"])

    def _reaches(self, vm: Vm, state: str, seconds: float) -> bool:
        self._watched.add(vm.id)
        try:
            reads = (self._next_read(vm.id, pause) for pause in chain([0.0], pauses(seconds)))
            return any(self._listing.same(vm.id, machine)["power_state"] == state for machine in reads)
        finally:
            with self._lock:
                self._watched.remove(vm.id)
                self._fresh.pop(vm.id, None)

    def _next_read(self, system_id: str, pause: float) -> Json | None:
        """Whoever comes first pauses and reads for all who are waiting."""
        with self._lock:
            if system_id not in self._fresh:
                clock.sleep(pause)
                watched = self._watched.copy()
                self._fresh = {**dict.fromkeys(watched), **machines_by(self._api, "id", watched)}
            return self._fresh.pop(system_id)
