"""What guests have used, from the round-robin databases that Proxmox draws its graphs from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ..._engine.model import Usage, Vm
from ..._engine.sizes import CORE
from ..base import Json
from ..failures import Unreachable
from .api import Api, in_parallel
from .config import MIB
from .listing import Guest, Listing
from .replies import Refused

_MINUTE, _HOUR = 60, 3600
_ENOUGH = Fraction(3, 4)  # of the window must have data, to stand for all of it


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


class History:
    def __init__(self, api: Api, listing: Listing, major: int, warnings: list[str]) -> None:
        self._api = api
        self._listing = listing
        self._frames = _FRAMES_8 if major < 9 else _FRAMES_9
        self._warnings = warnings

    def usage(self, vms: Sequence[Vm], seconds: int) -> dict[str, Usage]:
        listed = [vm for vm in vms if vm.id in self._listing.guests and self._listing.nodes[vm.host].online]
        found = in_parallel(lambda vm: self._readable(vm, seconds), listed)
        return {vm.id: usage for vm, usage in zip(listed, found, strict=True) if usage}

    def _readable(self, vm: Vm, seconds: int) -> Usage | None:
        try:
            return self._usage(vm, self._listing.guests[vm.id], seconds)
        except (Refused, Unreachable) as error:
            if error.code in ("login_failed", "missing_privileges"):
                raise
            if "No such file" not in str(error):  # as for a guest that has just been made
                self._warnings.append(f"the history of {vm.name} cannot be read: {error}")
            return None

    def _usage(self, vm: Vm, guest: Guest, seconds: int) -> Usage | None:
        frame = self._frame(seconds)
        averages = self._points(guest, frame, "AVERAGE", seconds)
        if not (loads := _loads(averages)):  # it may have started since the last point
            recent = self._usage(vm, guest, frame.step) if frame.step > _MINUTE else None
            return recent and replace(recent, partial=True)
        peaks = self._peaks(guest, frame, seconds)
        memory = tuple(math.ceil(float(point["mem"]) / MIB) for point in peaks if "mem" in point)
        return Usage(
            load=loads,
            memory_used=memory if self._reports_memory(vm, guest) else (),
            peak_load=max(_loads(peaks), default=Fraction(0)),
            partial=_covered(averages, frame.step) < _ENOUGH * seconds,
        )

    def _frame(self, seconds: int) -> _Frame:
        """The finest that reaches back so far."""
        return next((one for one in self._frames if one.step * one.points >= seconds), self._frames[-1])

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
        finer = self._peaks(guest, self._frame(frame.step), frame.step)
        return points + [point for point in finer if point["time"] > points[-1]["time"]]

    def _reports_memory(self, vm: Vm, guest: Guest) -> bool:
        """Otherwise Proxmox records what the node has handed out, which only ever grows."""
        if guest.kind == "lxc" or "freemem" in self._api.get(guest.path("status", "current")):
            return True
        if vm.running:
            self._warnings.append(
                f"{vm.name} does not report the memory that it uses, so the history has no say in its memory; "
                "give it a balloon device and driver, or pass `metrics`"
            )
        return False


def _loads(points: Sequence[Json]) -> tuple[Fraction, ...]:
    """`cpu` is a share of the CPUs that the guest had at that time."""
    busy = (float(point["cpu"]) * float(point["maxcpu"]) for point in points if "cpu" in point and "maxcpu" in point)
    return tuple(Fraction(round(cores * CORE), CORE) for cores in busy)


def _covered(points: Sequence[Json], step: int) -> int:
    """The seconds that have data. After an upgrade to version 9, the older points are further apart."""
    times = [points[0]["time"] - step, *(point["time"] for point in points)]
    return sum(end - start for (start, end), point in zip(pairwise(times), points, strict=True) if "cpu" in point)
