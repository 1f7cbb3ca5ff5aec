"""Migrates a guest, and confirms that it has arrived."""

from __future__ import annotations

from ..._engine.errors import BerthError
from ..._engine.model import Vm
from ..base import NoEffect
from ..waiting import ticks, timed_out
from .api import Json, Refused, path
from .guests import Guests, TaskFailed
from .listing import Guest

# HA reads its queue every 10 s or so, and drops a request that it dislikes with only a line in its log.
_HA_PICKUP_SECONDS = 120


def move(guests: Guests, vm: Vm, target: str, mode: str) -> None:
    guest, _ = guests.find(vm)
    source, failure = guest.node, None
    was_running = guests.is_running(guest)
    if source != target:
        try:
            _migrate(guests, guest, target, restart=mode == "restart" and was_running)
        except (Refused, TaskFailed) as error:
            failure = error
    # A migration can fail after the guest has gone, so where it is decides, not how the task ended.
    guest, _ = guests.find(vm)
    if mode == "restart":
        guests.start(guest)
    elif was_running and not guests.is_running(guest):
        raise TaskFailed(f"it was running, and is now stopped on {guest.node}" + (f": {failure}" if failure else ""))
    if guest.node != target:
        cause = failure or TaskFailed("the migration ended elsewhere")
        raise (NoEffect if guest.node == source else BerthError)(cause.code, f"it is on {guest.node}: {cause}")
    if failure:
        guests.warnings.append(f"{vm.name} arrived on {target}, but {failure}")
    for companion in sorted(vm.mobility.moves_with):
        guests.at_rest(companion)


def _migrate(guests: Guests, guest: Guest, target: str, restart: bool) -> None:
    if guest.kind == "lxc":
        params: Json = {"restart": restart or None}
    else:
        if restart:
            guests.shut_down(guest)
        running = guests.is_running(guest)
        params = {"online": running or None, "with-local-disks": running or None}
    if guest.ha_state in (None, "ignored"):
        guests.run("POST", guest.path("migrate"), target=target, **params)
        return
    earlier = {task["upid"] for task in _migration_tasks(guests, guest)}
    guests.run("POST", guest.path("migrate"), target=target, **params)
    _follow_ha(guests, guest, earlier)


def _follow_ha(guests: Guests, guest: Guest, earlier: set[str]) -> None:
    """The request's own task ends once it is queued. The real migration is a task of HA's."""
    patience = min(_HA_PICKUP_SECONDS, guests.timeout)
    for _ in ticks(patience):
        now = guests.at_rest(guest.vmid)
        ended = [
            task for task in _migration_tasks(guests, guest) if task["upid"] not in earlier and task.get("endtime")
        ]
        if ended:
            guests.conclude(ended[0]["upid"], str(ended[0].get("status")))
        if now is None or now.node != guest.node:
            return
    raise timed_out(patience, f"HA to act on the request to move guest {guest.vmid} (see the log of pve-ha-crm)")


def _migration_tasks(guests: Guests, guest: Guest) -> list[Json]:
    kind = "qmigrate" if guest.kind == "qemu" else "vzmigrate"
    return list(guests.api.get(path("nodes", guest.node, "tasks"), vmid=guest.vmid, typefilter=kind))
