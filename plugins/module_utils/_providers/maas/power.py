"""Powers VMs off and on. However many are waited for, one request a round reads them all."""

from __future__ import annotations

import threading
import time
from itertools import chain
from typing import Any

from ..._engine.errors import BerthError
from ..._engine.model import Vm
from ..base import Guard, Json
from ..failures import Unclear
from ..waiting import pauses, timed_out
from .api import Api
from .listing import Listing, machines_by

# MAAS gives up on a power change well within this, and leaves no sign of it but an event.
_LONGEST_WAIT = 300
_WAIT_AFTER_UNCLEAR = 15


class Power:
    def __init__(self, api: Api, guard: Guard, listing: Listing, timeout: float, warnings: list[str]) -> None:
        self._api = api
        self._guard = guard
        self._listing = listing
        self._timeout = min(timeout, _LONGEST_WAIT)
        self._warnings = warnings
        self._lock = threading.Lock()
        self._watched: set[str] = set()
        self._fresh: dict[str, Json | None] = {}

    def stop(self, vm: Vm) -> None:
        before = self._listing.reread(vm.id)["power_state"]
        if before != "off":
            self._switch(vm, before, "off", stop_mode="soft")  # only a wish: the LXD and virsh drivers cut the power

    def start(self, vm: Vm) -> None:
        machine = self._listing.reread(vm.id)
        # MAAS refuses to power on a machine that has no owner, and would install an allocated one anew.
        if machine["owner"] is None or machine["status_name"] == "Allocated":
            self._warnings.append(f"{vm.name} is {machine['status_name']} in MAAS, so it was not started")
        elif machine["power_state"] != "on":
            self._switch(vm, machine["power_state"], "on")

    def _switch(self, vm: Vm, before: str, state: str, **form: Any) -> None:
        try:
            self._api.write("POST", f"machines/{vm.id}/", self._guard, f"power_{state}", **form)
        except Unclear:  # from 3.5 on, this is also how a failure is told
            if not self._reaches(vm, before, state, min(self._timeout, _WAIT_AFTER_UNCLEAR)):
                raise
        else:
            if not self._reaches(vm, before, state, self._timeout):
                raise timed_out(self._timeout, f"{vm.name} to power {state}")

    def _reaches(self, vm: Vm, before: str, state: str, seconds: float) -> bool:
        self._watched.add(vm.id)
        try:
            for pause in chain([0.0], pauses(seconds)):
                machine = self._listing.same(vm.id, self._next_read(vm.id, pause))
                if machine["power_state"] == state:
                    return True
                # An `error` from the time when its host was down stays on record until the change is made.
                if machine["power_state"] == "error" and before != "error":
                    cause = self._api.quoted(str(machine.get("status_message")))
                    raise BerthError("task_failed", f"MAAS could not power it {state}: {cause}")
        finally:
            with self._lock:
                self._watched.remove(vm.id)
                self._fresh.pop(vm.id, None)
        return False

    def _next_read(self, system_id: str, pause: float) -> Json | None:
        """Whoever comes first pauses and reads for all who are waiting."""
        with self._lock:
            if system_id not in self._fresh:
                time.sleep(pause)
                watched = self._watched.copy()
                self._fresh = {**dict.fromkeys(watched), **machines_by(self._api, "id", watched)}
            return self._fresh.pop(system_id)
