"""What every change to a guest is built from: finding it, running a task on it, switching it on and off."""

from __future__ import annotations

from collections.abc import Callable

from ..._engine.errors import BerthError
from ..._engine.model import Vm
from ..failures import Unreachable
from ..waiting import ticks, timed_out
from . import config, ha
from .api import Api, Json, Refused, path
from .listing import Guest, locate

_SHUTDOWN_SECONDS = 600
# How long a lock may stand with no task behind it. A migration's task is on the node that the guest has just left.
_ORPHAN_SECONDS = {"clone": 5, "migrate": 300}
_SILENCE_SECONDS = 120  # how long a task's node may fail to answer, as it does while pveproxy restarts
_LOG_LINES = 100_000  # the cause is at the end, and the API gives only the first 50 unless told


class TaskFailed(BerthError):
    def __init__(self, message: str) -> None:
        super().__init__("task_failed", message)


class Guests:
    def __init__(self, api: Api, guard: Callable[[], None], timeout: float, warnings: list[str]) -> None:
        self.api = api
        self.guard = guard
        self.timeout = timeout
        self.warnings = warnings
        # How long a write that got no answer may still be on its way.
        self.patience = min(timeout, api.login.timeout)

    def write(self, method: str, path: str, **params: object) -> object:
        return self.api.write(method, path, params, self.guard)

    def run(self, method: str, path: str, **params: object) -> None:
        """Sends a write, and waits for the task that it starts."""
        upid = self.write(method, path, **params)
        if isinstance(upid, str) and upid.startswith("UPID:"):
            self.conclude(upid, self._exit_status(upid))

    def conclude(self, upid: str, exit_status: str) -> None:
        if exit_status == "OK":
            return
        _, node, _, _, _, kind, subject, *_ = upid.split(":")
        rows = self.api.get(path("nodes", node, "tasks", upid, "log"), limit=_LOG_LINES)
        log = [str(row.get("t", "")).strip() for row in rows]
        if exit_status.startswith("WARNINGS"):
            lines = [line for line in log if "WARN" in line and not line.startswith("TASK ")]
            self.warnings.append(f"{kind} of guest {subject} on {node} warned: {'; '.join(lines) or exit_status}")
            return
        before_end = [line for line in log if line and not line.startswith("TASK ")]
        causes = [line for line in before_end if "ERROR" in line][:3] or before_end[-1:]
        raise TaskFailed(f"{kind} on {node} failed: {exit_status}" + (f" ({'; '.join(causes)})" if causes else ""))

    def _exit_status(self, upid: str) -> str:
        node, heard = upid.split(":")[1], 0.0
        for spent in ticks(self.timeout):
            try:
                status = self.api.get(path("nodes", node, "tasks", upid, "status"))
            except Unreachable:
                if spent - heard > _SILENCE_SECONDS:
                    raise
                continue
            if status["status"] == "stopped":
                return str(status.get("exitstatus"))
            heard = spent
        raise timed_out(self.timeout, f"the end of task {upid}")

    def at_rest(self, vmid: str) -> Guest | None:
        """The guest, once it is neither being cloned nor moved and HA has no plans for it. None if it is gone."""
        last_busy = 0.0
        for spent in ticks(self.timeout):
            guest = locate(self.api, vmid)
            if guest is None or not (guest.lock in _ORPHAN_SECONDS or guest.ha_state in ha.IN_TRANSITION):
                return guest
            if guest.lock not in _ORPHAN_SECONDS or self._has_task(guest):
                last_busy = spent
            elif spent - last_busy >= _ORPHAN_SECONDS[guest.lock]:
                raise BerthError(
                    "stale_lock",
                    f"guest {vmid} is locked ({guest.lock}) by a task that no longer runs. Check it, and run "
                    f"`{'qm' if guest.kind == 'qemu' else 'pct'} unlock {vmid}` on {guest.node}",
                )
        raise timed_out(self.timeout, f"guest {vmid} to come to rest")

    def _has_task(self, guest: Guest) -> bool:
        kind = "qmclone" if guest.lock == "clone" else guest.migration_task
        return bool(self.api.get(path("nodes", guest.node, "tasks"), source="active", typefilter=kind))

    def find(self, vm: Vm) -> tuple[Guest, Json]:
        """The guest and its configuration, provided that its id has not passed to another."""
        guest = self.at_rest(vm.id)
        settings = self.api.get(guest.path("config")) if guest else {}
        if guest is None or vm.uid not in (None, config.uid(settings)):
            raise BerthError(
                "vm_changed", f"{vm.name} (id {vm.id}) has been deleted or replaced since the plan was made"
            )
        return guest, settings

    def is_running(self, guest: Guest) -> bool:
        return bool(self.api.get(guest.path("status", "current"))["status"] != "stopped")

    def start(self, guest: Guest) -> None:
        self._switch(guest, "start", running=True)

    def shut_down(self, guest: Guest) -> None:
        self._switch(guest, "shutdown", running=False, timeout=self.shutdown_seconds(guest))

    def shutdown_seconds(self, guest: Guest) -> int:
        """When this time is up Proxmox gives up on a guest, but HA kills it. So HA gets all the time there is."""
        return int(self.timeout if guest.under_ha else min(self.timeout, _SHUTDOWN_SECONDS))

    def destroy(self, guest: Guest) -> None:
        # Its disks are about to go, so there is nothing for a clean shutdown to save.
        self._switch(guest, "stop", running=False)
        self.run("DELETE", guest.path(), purge=True)
        if self.at_rest(guest.vmid):
            raise TaskFailed(f"guest {guest.vmid} is still there after it was deleted")

    def _switch(self, guest: Guest, action: str, running: bool, **params: object) -> None:
        if self.is_running(guest) == running:
            return
        try:
            self.run("POST", guest.path("status", action), **params)
        except (Refused, TaskFailed):
            if self.is_running(guest) != running:  # or else somebody was quicker, which is as good
                raise
        # For an HA guest the task has only queued a request.
        for _ in ticks(self.timeout):
            now = self.at_rest(guest.vmid) or guest
            if self.is_running(now) == running:
                return
            if not now.under_ha or now.ha_state in ha.STUCK:
                state = f" (HA state '{now.ha_state}')" if now.ha_state else ""
                raise TaskFailed(f"guest {guest.vmid} is {'not' if running else 'still'} running after {action}{state}")
        raise timed_out(self.timeout, f"HA to {action} guest {guest.vmid}")
