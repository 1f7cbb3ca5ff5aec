"""What guests have used, from the round-robin databases that Proxmox draws its graphs from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ...._engine.goals.resize.right_size import may_get_smaller
from ...._engine.model import Usage, Vm
from ...._engine.model.size import Demand, Windows
from ...._engine.model.units import CORE
from ...common.failures import Unreachable
from ...interface import Json
from ..client import Api, in_parallel
from ..config import MIB
from ..replies import Refused
from .guest_memory import GuestMemory, guest_memory
from .listing import Guest, Listing

_MINUTE, _HOUR = 60, 3600
_ENOUGH = Fraction(3, 4)  # of the window must have data, to stand for all of it
_LASTING = 3  # minutes: the twentieth of an hour that its 95th percentile lets pass
_STALLED = 5  # percent of the time


class _Frame(NamedTuple):
    name: str
    step: int
    points: int


_FRAMES_8 = (
    _Frame("hour", _MINUTE, 70),
    _Frame("day", 30 * _MINUTE, 70),
    _Frame("week", 3 * _HOUR, 70),
    _Frame("month", 12 * _HOUR, 70),
)
_FRAMES_9 = (
    _Frame("hour", _MINUTE, 60),
    _Frame("day", _MINUTE, 1440),
    _Frame("week", 30 * _MINUTE, 336),
    _Frame("month", 30 * _MINUTE, 1440),
)


def frame_for(major: int, seconds: int) -> _Frame:
    """The finest that reaches back so far."""
    frames = _FRAMES_8 if major < 9 else _FRAMES_9
    return next((one for one in frames if one.step * one.points >= seconds), frames[-1])


class History:
    def __init__(self, api: Api, listing: Listing, major: int, warnings: list[str]) -> None:
        self._api = api
        self._listing = listing
        self._major = major
        self._warnings = warnings

    def usage(self, vms: Sequence[Vm], windows: Windows) -> dict[str, Usage]:
        listed = [vm for vm in vms if vm.id in self._listing.guests and self._listing.nodes[vm.host].online]
        found = in_parallel(lambda vm: self._readable(vm, windows), listed)
        return {vm.id: usage for vm, usage in zip(listed, found, strict=True) if usage}

    def _readable(self, vm: Vm, windows: Windows) -> Usage | None:
        try:
            return self._usage(vm, self._listing.guests[vm.id], windows)
        except (Refused, Unreachable) as error:
            if error.code in ("login_failed", "missing_privileges"):
                raise
            if "No such file" in str(error):  # as for a guest that has just been made
                return None
            self._warnings.append(f"the history of {vm.name} cannot be read: {error}")
            return Usage(past=Demand(unreadable=True))

    def _usage(self, vm: Vm, guest: Guest, windows: Windows) -> Usage | None:
        averages, peaks = self._lately(guest, windows.grow)
        if not (averages or may_get_smaller(vm)):
            return None
        memory = guest_memory(self._api, guest, self._major)
        recorded = _memory(peaks) if memory.in_history else ()
        return Usage(
            load=_loads(averages),
            memory_used=tuple(filter(None, [memory.used])) if memory.with_cache else recorded,
            memory_with_cache=max(recorded, default=None) if memory.with_cache else None,
            # A VM's own figures of pressure are those of its process on the node, and not its guest's.
            starved=memory.swaps or (guest.kind == "lxc" and _stalls(averages)),
            lacks=memory.lacks,
            past=self._demand(guest, windows.shrink, memory) if may_get_smaller(vm) else Demand(),
        )

    def _lately(self, guest: Guest, seconds: int) -> tuple[list[Json], list[Json]]:
        """The averages that have data, and the peaks."""
        frame = frame_for(self._major, seconds)
        if averages := [point for point in self._points(guest, frame, "AVERAGE", seconds) if "cpu" in point]:
            return averages, self._peaks(guest, frame, seconds)
        # It may have started since the last point.
        return self._lately(guest, frame.step) if frame.step > _MINUTE else ([], [])

    def _demand(self, guest: Guest, seconds: int, memory: GuestMemory) -> Demand:
        frame = frame_for(self._major, seconds)
        averages, peaks = self._points(guest, frame, "AVERAGE", seconds), self._peaks(guest, frame, seconds)
        # Whatever it used, a container that stalled needed all that it had.
        stalled = [{"mem": point.get("maxmem", 0)} for point in peaks if guest.kind == "lxc" and _stalls([point])]
        return Demand(
            load=_lasting_load(averages, peaks, frame.step),
            peak_load=max(_loads(peaks), default=Fraction(0)),
            memory=max(_memory([*peaks, *stalled]), default=None) if memory.in_history else None,
            with_cache=memory.with_cache,
            partial=not _stands_for(averages, frame.step, seconds),
        )

    def _points(self, guest: Guest, frame: _Frame, function: str, seconds: int) -> list[Json]:
        """The window ends at the last point, so that the controller's clock has no say."""
        points = self._api.get(guest.path("rrddata"), timeframe=frame.name, cf=function)
        end = max((point["time"] for point in points), default=0)
        return sorted((point for point in points if point["time"] > end - seconds), key=lambda point: point["time"])

    def _peaks(self, guest: Guest, frame: _Frame, seconds: int) -> list[Json]:
        """A point is given only once its time is over, so the latest peak may be in a finer frame alone."""
        points = self._points(guest, frame, "MAX", seconds)
        if frame.step == _MINUTE or not points:
            return points
        finer = self._peaks(guest, frame_for(self._major, frame.step), frame.step)
        return points + [point for point in finer if point["time"] > points[-1]["time"]]


def _loads(points: Sequence[Json]) -> tuple[Fraction, ...]:
    """`cpu` is a share of the CPUs that the guest had at that time."""
    busy = (float(point["cpu"]) * float(point["maxcpu"]) for point in points if "cpu" in point and "maxcpu" in point)
    return tuple(Fraction(round(cores * CORE), CORE) for cores in busy)


def _memory(points: Sequence[Json]) -> tuple[int, ...]:
    """A running guest uses some memory, so 0 is a figure that the node could not read."""
    return tuple(math.ceil(used / MIB) for point in points if (used := float(point.get("mem", 0))))


def _stalls(points: Sequence[Json]) -> bool:
    """Whether it is stalled for memory now. An earlier stall may be one that a resize has ended already."""
    return bool(points) and all(float(point.get("pressurememoryfull", 0)) >= _STALLED for point in points[-_LASTING:])


def _lasting_load(averages: Sequence[Json], peaks: Sequence[Json], step: int) -> Fraction | None:
    """The most load that may have lasted for some minutes, which would make the guest grow again.

    A long step averages such a stretch away. So all that a step has above the quietest one is taken to have come
    in one stretch, as far as the step's peak allows.
    """
    if not (loads := _loads(averages)):
        return None
    if step == _MINUTE:
        return max(min(loads[at : at + _LASTING]) for at in range(max(len(loads) - _LASTING, 0) + 1))
    quiet, squeezed, peak_at = min(loads), Fraction(step, _LASTING * _MINUTE), {one["time"]: one for one in peaks}
    return max(
        min((quiet + (load - quiet) * squeezed, *_loads([peak_at.get(point["time"], {})])))
        for point in averages
        for load in _loads([point])
    )


def _stands_for(points: Sequence[Json], step: int, seconds: int) -> bool:
    """Whether the data begins with the window and covers most of it. A younger guest's busy day may be yet to come."""
    if not (known := [point["time"] for point in points if "cpu" in point]):
        return False
    # After an upgrade to version 9, the older points are further apart.
    times = [points[0]["time"] - step, *(point["time"] for point in points)]
    covered = sum(end - start for (start, end), point in zip(pairwise(times), points, strict=True) if "cpu" in point)
    widest = max(end - start for start, end in pairwise(times))
    return bool(covered >= _ENOUGH * seconds and times[-1] - known[0] + 3 * widest >= seconds)
