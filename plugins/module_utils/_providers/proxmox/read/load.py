"""How busy nodes and guests have been, from their histories and from the tasks that moved guests meanwhile."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean, median_low
from typing import NamedTuple

from ...._engine.model import Names, Vm
from ...._engine.model.measured import Pressure, Readings, Recording
from ...common.failures import Unreachable
from ...interface import Json
from ..client import Api, in_parallel, path
from ..config import MIB
from ..replies import Refused
from .history import frame_for
from .listing import Listing

_MOVES = frozenset({"qmigrate", "vzmigrate"})
_ENDINGS = frozenset({"qmstop", "qmshutdown", "qmsuspend", "qmdestroy", "vzstop", "vzshutdown", "vzdestroy"})
_LONGEST_TASK = 86400  # seconds. Tasks are listed by when they began
_MOST_TASKS = 10_000
_PRESSURES = ("pressurecpusome", "pressurememorysome", "pressureiofull")
_UNREADABLE = Recording((None,), (None,))


class _Departure(NamedTuple):
    """Until this time the guest ran on this node. That holds for a task that failed, too."""

    time: int
    node: str


class LoadHistory:
    """All its recordings are of the same times, which end at the nodes' last point."""

    def __init__(self, api: Api, major: int, window: int, warnings: list[str]) -> None:
        self._api = api
        self._warnings = warnings
        self._window = window
        self._frame = frame_for(major, window)
        self._times: list[int] = []
        self._guests: dict[str, Recording] = {}

    def of_nodes(self, listing: Listing, names: Names) -> dict[str, Recording]:
        nodes = sorted(names)
        points = dict(zip(nodes, in_parallel(lambda name: self._points(path("nodes", name), name), nodes), strict=True))
        self._end_at([max(times) for times in points.values() if times])
        if not any(found is None or any("cpu" in one for one in found.values()) for found in points.values()):
            return {}
        recorded = {name: self._recording(found, _node_memory) for name, found in points.items()}
        departures, unknown = self._departures(listing) if self._times else ({}, [])
        self._read_guests(listing, departures)
        for vmid, stays in departures.items():
            self._follow(listing, vmid, stays, recorded)
        last_left = {one.node: one.time for one in sorted(one for stays in departures.values() for one in stays)}
        return {
            name: _UNREADABLE if name in unknown else self._with_pressure(one, points[name] or {}, last_left.get(name))
            for name, one in recorded.items()
        }

    def of_guests(self, listing: Listing, vms: Sequence[Vm]) -> dict[str, Recording]:
        self._read_guests(listing, [vm.id for vm in vms])
        return {vm.id: self._guests[vm.id] for vm in vms if vm.id in self._guests}

    def _read_guests(self, listing: Listing, vmids: Iterable[str]) -> None:
        guests = [listing.guests[vmid] for vmid in vmids if vmid in listing.guests and vmid not in self._guests]
        guests = [guest for guest in guests if listing.nodes[guest.node].online]
        found = in_parallel(lambda guest: self._points(guest.path(), f"guest {guest.vmid}"), guests)
        self._end_at([max(times) for times in found if times])
        for guest, points in zip(guests, found, strict=True):
            self._guests[guest.vmid] = self._recording(points, _guest_memory)

    def _end_at(self, last_points: Sequence[int]) -> None:
        """The controller's clock has no say, and neither has one node's that is wrong."""
        if last_points and not self._times:
            end = median_low(last_points)
            self._times = list(range(end, end - self._window, -self._frame.step))[::-1]

    def _points(self, owner: str, name: str) -> dict[int, Json] | None:
        """By time. None if there is a history that cannot be read."""
        try:
            points = self._api.get_if_offered(f"{owner}/rrddata", timeframe=self._frame.name, cf="AVERAGE")
        except (Refused, Unreachable) as error:
            if "No such file" in str(error):  # as for a guest that has just been made
                return {}
            self._warnings.append(f"the history of {name} cannot be read: {error}")
            return None
        return {int(time): point for point in points or () if (time := _figure(point, "time")) is not None}

    def _recording(self, points: Mapping[int, Json] | None, memory: Callable[[Json], float | None]) -> Recording:
        if points is None or not self._times:
            return _UNREADABLE
        window = [points.get(time, {}) for time in self._times]
        return Recording(tuple(map(_busy_cores, window)), tuple(map(memory, window)))

    def _departures(self, listing: Listing) -> tuple[dict[str, list[_Departure]], list[str]]:
        """By guest, earliest first. And the nodes of which it is not known who left them."""
        start = self._times[0] - self._frame.step
        online = [name for name, node in listing.nodes.items() if node.online]
        lists = in_parallel(lambda name: self._tasks(name, start - _LONGEST_TASK), online)
        found = defaultdict(list)
        for task in (task for tasks in lists for task in tasks or ()):
            guest, end = listing.guests.get(str(task.get("id"))), int(_figure(task, "endtime") or 0)
            ended = task.get("type") in _ENDINGS and not (guest and guest.running)
            if end > start and (ended or task.get("type") in _MOVES):
                found[str(task.get("id"))].append(_Departure(end, str(task.get("node"))))
        unknown = [name for name, tasks in zip(online, lists, strict=True) if tasks is None]
        return {vmid: sorted(stays) for vmid, stays in sorted(found.items())}, unknown

    def _tasks(self, node: str, since: int) -> list[Json] | None:
        try:
            tasks: list[Json] = self._api.get(path("nodes", node, "tasks"), since=since, limit=_MOST_TASKS)
        except (Refused, Unreachable) as error:
            self._warnings.append(f"the history of {node} is not used, since its tasks cannot be listed: {error}")
            return None
        return tasks if len(tasks) < _MOST_TASKS else None

    def _follow(self, listing: Listing, vmid: str, stays: Sequence[_Departure], nodes: dict[str, Recording]) -> None:
        """Takes a guest's load off the nodes that it has left, and puts it on the one where it runs."""
        guest, used = listing.guests.get(vmid), self._guests.get(vmid, _UNREADABLE)
        home = guest.node if guest and guest.running else None
        for since, (until, node) in zip((0, *(one.time for one in stays)), stays, strict=False):
            shares = list(self._shares(since, until))
            if node == home:
                continue
            if set(used.cpu) == {None}:
                if node in nodes:
                    nodes[node] = Recording(_capped(nodes[node].cpu, shares), _capped(nodes[node].memory, shares))
                continue
            for name, sign in ((node, -1), (home, 1)):
                if name in nodes:
                    pairs = ((nodes[name].cpu, used.cpu), (nodes[name].memory, used.memory))
                    cpu, memory = (_shifted(total, part, [sign * share for share in shares]) for total, part in pairs)
                    nodes[name] = Recording(cpu, memory)

    def _shares(self, since: int, until: int) -> Iterator[float]:
        """How much of each point's time lies between the two."""
        step = self._frame.step
        return (max(min(time, until) - max(time - step, since), 0) / step for time in self._times)

    def _with_pressure(self, recording: Recording, points: Mapping[int, Json], last_left: int | None) -> Recording:
        """Pressure cannot be put down to single guests, so after one has left only the time since tells."""
        since = [time for time in self._times if time - self._frame.step >= (last_left or 0)]
        relieved = 4 * len(since) < len(self._times)
        window = [points.get(time, {}) for time in (self._times if relieved else since)]
        percents = (fmean([_percent(point, key) for point in window] or [0]) for key in _PRESSURES)
        return recording._replace(pressure=Pressure(*percents), relieved=relieved)


def _shifted(total: Readings, part: Readings, shares: Sequence[float]) -> Readings:
    """A guest has no figures while it is stopped."""
    columns = zip(total, part, shares, strict=False)
    return tuple(None if whole is None else max(whole + share * (some or 0), 0) for whole, some, share in columns)


def _capped(readings: Readings, shares: Sequence[float]) -> Readings:
    """For a guest whose history is gone: while it was there, the node counts as no busier than it has been since."""
    pairs = list(zip(readings, shares, strict=False))
    after = max((place for place, (_, share) in enumerate(pairs) if share), default=-1) + 1
    most = max((one for one in readings[after:] if one is not None), default=None)
    return tuple(one if not share else None if one is None or most is None else min(one, most) for one, share in pairs)


def _figure(point: Json, key: str) -> float | None:
    try:
        figure = float(point[key])
    except (KeyError, TypeError, ValueError):
        return None
    return figure if 0 <= figure < math.inf else None


def _percent(point: Json, key: str) -> float:
    figure = _figure(point, key) or 0
    return figure if figure <= 100 else 0


def _busy_cores(point: Json) -> float | None:
    """`cpu` is a share of the CPUs that there were at that time. Far more than all of them is a counter's wrap."""
    share, cpus = _figure(point, "cpu"), _figure(point, "maxcpu")
    return None if share is None or cpus is None or share > 2 else share * cpus


def _node_memory(point: Json) -> float | None:
    """ZFS gives its cache back when guests need the memory."""
    used = _figure(point, "memused")
    return max(used - (_figure(point, "arcsize") or 0), 0) / MIB if used else None


def _guest_memory(point: Json) -> float | None:
    """What the node holds for it, which version 8 does not record. There it is what the guest says it uses."""
    used = _figure(point, "memhost") or _figure(point, "mem")
    return used / MIB if used else None
