"""Gives a guest another size.

Proxmox says yes to a change that it only stores, and no to one that is half done. So the outcome is read.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ...._engine.errors import BerthError
from ...._engine.model import Size, Vm
from ...common.failures import NoEffect, Unclear
from ...interface import Json
from ..read.layouts import Layouts
from ..read.listing import Node
from ..replies import Refused
from .guests import Guests
from .tasks import TaskFailed

_ATTEMPTS = 3
_KEYS = {"cpu": ("sockets", "cores", "vcpus", "cpulimit"), "memory": ("memory", "balloon")}
_SIZE_KEYS = (*_KEYS["cpu"], *_KEYS["memory"])


class ProxmoxResizer:
    def __init__(self, guests: Guests, nodes: Mapping[str, Node]) -> None:
        self._guests = guests
        self._nodes = nodes

    def resize(self, vm: Vm, size: Size, target: str, mode: str) -> bool:
        return _Resize(self._guests, self._nodes, vm, size).run(target, mode)


class _Resize:
    def __init__(self, guests: Guests, nodes: Mapping[str, Node], vm: Vm, size: Size) -> None:
        self.guests = guests
        self.nodes = nodes
        self.vm = vm
        self.size = size
        self.guest, _ = guests.find(vm)
        self.before = self._read()

    def run(self, target: str, mode: str) -> bool:
        if self.guest.node != target:  # on Proxmox, a move is always a step of its own
            raise NoEffect("vm_changed", f"it is on {self.guest.node}, and the room for its new size is on {target}")
        if mode == "offline" and self.guests.is_running(self.guest):
            raise NoEffect("vm_changed", "it has been started since the plan was made")
        self._check_that_it_will_start(mode)
        after = self._store(mode)
        if mode != "restart":
            return after.now.size == self.size
        if after.now.size != self.size:
            self._shut_down()
        return self._start()

    def _check_that_it_will_start(self, mode: str) -> None:
        """A fault that somebody else has stored matters only to a restart."""
        stored = self.before.next
        settings = stored.settings | self.before.settings_for(self.size)
        wanted = replace(stored, settings={key: value for key, value in settings.items() if value is not None})
        if wanted.fault and (mode == "restart" or not stored.fault):
            raise NoEffect("task_failed", f"it would not start again: {wanted.fault}")

    def _store(self, mode: str) -> Layouts:
        """Returns once the size is in force or pending."""
        theirs = self._pending_for_others() if mode == "live" else {}
        spared = [key for resource in theirs for key in _KEYS[resource]]
        after, error = self._write(lambda layouts: _without(layouts.settings_for(self.size), spared))
        # A refusal halfway may have stored the size, and not the keys that go with it.
        wanted = _without(self.before.settings_for(self.size), spared)
        partial = any(str(after.next.settings.get(key)) != str(value) for key, value in wanted.items())
        unfinished = partial or (mode != "restart" and self._failed_to_grow(after))
        if after.next.size != replace(self.size, **theirs) or (error and unfinished):
            raise self._withdrawn(error or TaskFailed(f"Proxmox stored {after.next.size} instead"))
        if error and mode != "restart" and not self.size.holds(after.now.size):
            self.guests.warnings.append(f"{self.vm.name} keeps {after.now.size} until its next restart: {error}")
        return after

    def _pending_for_others(self) -> Json:
        """What somebody else has stored for the cpu while only the memory changes, or the other way round."""
        now, later = self.before.sizes
        if self.size == now or later == self.vm.marks.resizing_to:
            return {}
        return {key: getattr(later, key) for key in _KEYS if getattr(self.size, key) == getattr(now, key)}

    def _failed_to_grow(self, after: Layouts) -> bool:
        """More `vcpus` than there are slots are an error too, but one that leaves them pending, as is meant."""
        now = after.now.size
        cpu = now.cpu < self.size.cpu and after.plugs_in("vcpus", after.next.settings.get("vcpus") or after.next.slots)
        return cpu or (now.memory < self.size.memory and after.plugs_in("memory", self.size.memory))

    def _withdrawn(self, error: BerthError) -> BerthError:
        """Takes back what is only pending. What was plugged in stays: the guest wanted it, and may be using it."""
        old, old_next = self.before.now.settings, self.before.next.settings

        def earlier(layouts: Layouts) -> Json:
            kept = {key: layouts.now.settings.get(key) for key in _SIZE_KEYS}
            if layouts.now.size.memory >= self.before.now.size.memory:
                kept["balloon"] = old.get("balloon")
            waiting = {key: old_next.get(key) for key in _SIZE_KEYS if old_next.get(key) != old.get(key)}
            return kept | {key: value for key, value in waiting.items() if not layouts.plugs_in(key, value)}

        after, _ = self._write(earlier)
        if after.sizes == self.before.sizes and not isinstance(error, Unclear):
            return NoEffect(error.code, f"it still has {after.now.size}: {error}")
        pending = f", with {after.next.size} pending" if after.next.size != after.now.size else ""
        return BerthError(error.code, f"it now has {after.now.size}{pending}: {error}")

    def _shut_down(self) -> None:
        try:
            self.guests.shut_down(self.guest)
        except BerthError as error:
            with suppress(BerthError):  # the first error is the one to tell
                self.guests.start(self.guest)
            # Never NoEffect: it may yet power off, and then its intent has the next run start it.
            raise BerthError(error.code, f"{self.size} is stored, but its shutdown failed: {error}") from error

    def _start(self) -> bool:
        try:
            self.guests.start(self.guest)
        except (Refused, TaskFailed) as error:
            raise self._started_as_before(error) from error
        self.guest, _ = self.guests.find(self.vm)  # HA may pick another node to start it on
        return self._read().now.size == self.size

    def _started_as_before(self, error: BerthError) -> BerthError:
        try:
            after, _ = self._write(lambda _: {key: self.before.now.settings.get(key) for key in _SIZE_KEYS})
            self.guests.start(self.guest)
        except BerthError as second:
            return TaskFailed(f"it is stopped: {error}; and starting it at its old size failed: {second}")
        kind = NoEffect if after.sizes == self.before.sizes else BerthError
        return kind(error.code, f"it does not start with {self.size}, and runs with {after.now.size} again: {error}")

    def _read(self) -> Layouts:
        return Layouts.read(self.guests.api, self.guest, self.nodes[self.guest.node].cpus)

    def _write(self, wanted: Callable[[Layouts], Json]) -> tuple[Layouts, BerthError | None]:
        """The outcome, and Proxmox's objection. The digest makes it safe to send a write again."""
        layouts, running, error = self._read(), self.guests.is_running(self.guest), None
        for _ in range(_ATTEMPTS):
            if not (change := _change(layouts, wanted(layouts), running)):
                return layouts, None
            error = self._send(layouts, change)
            layouts = self._read()
            if not (error and _is_passing(error)):
                break
        return layouts, error

    def _send(self, layouts: Layouts, change: Json) -> BerthError | None:
        # Each DIMM takes 3 s to unplug, which is too long for one request. A POST does it in a task.
        method = "POST" if "memory" in change and layouts.now.plugs("memory") else "PUT"
        try:
            self.guests.run(method, self.guest.path("config"), digest=layouts.now.settings.get("digest"), **change)
        except (Refused, TaskFailed, Unclear) as error:
            return error
        return None


def _without(settings: Json, keys: Sequence[str]) -> Json:
    return {key: value for key, value in settings.items() if key not in keys}


def _is_passing(error: BerthError) -> bool:
    return isinstance(error, Unclear) or "checksum mismatch" in str(error) or "modified configuration" in str(error)


def _change(layouts: Layouts, wanted: Json, running: bool) -> Json:
    """The parameters that lead there. A value that is pending already is sent again only if it could apply now."""
    values: Json = {}
    lists: dict[str, list[str]] = {"revert": [], "delete": []}
    for key, value in wanted.items():
        in_force, stored = (str(layout.settings.get(key)) == str(value) for layout in (layouts.now, layouts.next))
        if stored and (in_force or (running and not layouts.plugs_in(key, value))):
            continue
        if in_force or value is None:
            lists["revert" if in_force else "delete"].append(key)
        else:
            values[key] = value
    return values | {name: ",".join(keys) for name, keys in lists.items() if keys}
