"""Reads what bears on resizing: bounds, targets, metrics, and the sizes that a VM can have."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from operator import itemgetter
from typing import Any

from ..analysis.samples import mean, trusted
from ..errors import InputError
from ..model import DEFAULT_SLOT, Autoscale, Bounds, Size, Usage
from ..model.measured import NO_PRESSURE, Pressure, Readings, Recording
from ..model.units import CORE, GIB, show_cpu, show_mib
from . import fields
from .fields import Reader

_LEAST_CPU, _MOST_CPU = CORE // 20, 512 * CORE
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SHORTEST_WINDOW, _LONGEST_WINDOW = 5 * 60, 30 * 86400
_MOST_MIB_USED = 64 * 1024 * 1024
_NUMBER = re.compile(r"(\d{1,15}\.?\d{0,30}|\.\d{1,30})(e[-+]?\d{1,3})?", re.ASCII | re.IGNORECASE)

memory_slot = fields.above_zero(fields.memory)


def size(value: object, path: str) -> Size:
    keys = {"cpu": fields.cpu, "memory": fields.memory, "instance_type": fields.name}
    return Size(**fields.record(value, path, keys, required=("cpu", "memory")))


@dataclass(frozen=True)
class BoundsReader:
    memory: Reader[int]
    slot: int | None = DEFAULT_SLOT  # None where it is itself at fault

    def __call__(self, value: object, path: str) -> Bounds:
        faults, found = fields.Faults(), {}

        def noting(end: str, key: str, reader: Reader[int]) -> Reader[None]:
            return lambda value, path: found.update({(end, key): reader(value, path)})

        def limit(end: str) -> Reader[Any]:
            keys = {"cpu": noting(end, "cpu", _bounded_cpu), "memory": noting(end, "memory", self._in_slots)}
            return lambda value, path: fields.record(value, path, keys, required=keys)

        with faults.gather():
            fields.record(value, path, {"min": limit("min"), "max": limit("max")}, required=("min", "max"))
        faults.add(*_inversions(found, path))
        faults.report()
        return Bounds(*(Size(found[end, "cpu"], found[end, "memory"]) for end in ("min", "max")))

    def _in_slots(self, value: object, path: str) -> int:
        memory = fields.above_zero(self.memory)(value, path)
        if self.slot and memory % self.slot:
            default = ", unless `memory_slot` gives another" if self.slot == DEFAULT_SLOT else ""
            raise fields.refuse(value, path, f"a multiple of the slot, which is {show_mib(self.slot)}{default}")
        return memory


def _bounded_cpu(value: object, path: str) -> int:
    if not _LEAST_CPU <= (cpu := fields.cpu(value, path)) <= _MOST_CPU:
        raise fields.refuse(value, path, "from 0.05 to 512 cores")
    return cpu


def _inversions(found: Mapping[tuple[str, str], int], path: str) -> Iterator[str]:
    for key, show in (("cpu", show_cpu), ("memory", show_mib)):
        low, high = found.get(("min", key)), found.get(("max", key))
        if low and high and low > high:
            yield f"{path}.min.{key}: {show(low)} is above the max of {show(high)}"


def autoscale(value: object, path: str) -> Autoscale:
    if not isinstance(value, Mapping):
        return Autoscale(fields.boolean(value, path))
    keys: dict[str, Reader[Any]] = {"load_target": _share(2), "memory_target": _share(1)}
    return Autoscale(**fields.record(value, path, keys | dict.fromkeys(("shrink", "enabled"), fields.boolean)))


def _share(limit: int) -> Reader[Fraction]:
    def read(value: object, path: str) -> Fraction:
        number = _exactly(value)
        if number is None or not 0 < number < limit:
            raise fields.refuse(value, path, f"a number above 0 and below {limit}, such as 0.75")
        return number

    return read


def _exactly(value: object) -> Fraction | None:
    """The number as it was written, and not as a float holds it."""
    text = str(value).strip() if isinstance(value, int | float | str) else ""
    return Fraction(text) if _NUMBER.fullmatch(text) else None


def window(value: object, path: str) -> int:
    """In seconds."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)\s*([a-z]*)", str(value).strip().lower(), re.ASCII)
    seconds = int(Fraction(found[1]) * _SECONDS.get(found[2], 0)) if found else 0
    if not _SHORTEST_WINDOW <= seconds <= _LONGEST_WINDOW:
        raise fields.refuse(value, path, "a time from 5m to 30d, such as 90m, 6h or 1d, or a bare number of seconds")
    return seconds


def metrics(value: object, path: str) -> dict[str, Usage]:
    """For resizing, which has no use for `pressure`, nor for the place of a sample in time."""
    return fields.by_name(_usage)(value, path)


def recordings(value: object, path: str) -> dict[str, Recording]:
    """The same option, for balancing."""
    return fields.by_name(_recording)(value, path)


def _usage(value: object, path: str) -> Usage:
    keys = {"load": _samples(_load), "memory_used": _samples(_memory_used), "pressure": _pressure}
    found = fields.record({} if value is None else value, path, keys)
    load, memory = (tuple(one for one in found.get(key, ()) if one is not None) for key in ("load", "memory_used"))
    return Usage(load, memory)


def _recording(value: object, path: str) -> Recording:
    found = fields.record({} if value is None else value, path, _RECORDED)
    return Recording(found.get("load", ()), found.get("memory_used", ()), found.get("pressure", NO_PRESSURE))


def _samples(reader: Callable[[object, str], Any]) -> Reader[tuple[Any, ...]]:
    """A gap in a series is null or, from Prometheus, NaN."""

    def sample(value: object, path: str) -> Any:
        return None if value is None or str(value).lower() == "nan" else reader(value, path)

    return lambda value, path: tuple(fields.items(sample)(value, path))


def _readings(reader: Callable[[object, str], Any], least: float, most: float) -> Reader[Readings]:
    """Plain numbers between these two are taken as they are, since a large site has a million of them."""

    def read(value: object, path: str) -> Readings:
        if isinstance(value, list) and value and set(map(type, value)) <= {int, float, str}:
            with suppress(ValueError, OverflowError):
                numbers = tuple(map(float, value))
                if least <= min(numbers) and max(numbers) <= most and math.isfinite(sum(numbers)):
                    return numbers
        # A query that found nothing is one long gap.
        return tuple(one if one is None else float(one) for one in _samples(reader)(value, path)) or (None,)

    return read


def _pressure(value: object, path: str) -> Pressure:
    """Each is the mean of its samples, or nothing if those cannot be trusted."""
    found = fields.record(value, path, dict.fromkeys(Pressure._fields, _readings(_percent, 0, 100)))
    return Pressure(**{key: mean(trusted(readings, 100) or (0,)) for key, readings in found.items()})


def _percent(value: object, path: str) -> Fraction:
    number = _exactly(value.removesuffix("%") if isinstance(value, str) else value)
    if number is None or number > 100:
        raise fields.refuse(value, path, "a percentage from 0 to 100, such as 12.5")
    return number


def _load(value: object, path: str) -> Fraction:
    number = _exactly(value)
    return Fraction(fields.cpu(value, path), CORE) if number is None else number


def _memory_used(value: object, path: str) -> int | None:
    """A running VM uses some, so 0 is a gap in the series."""
    number = _exactly(value)
    used = fields.memory(value, path) if number is None else math.ceil(number)
    if used > _MOST_MIB_USED:
        raise InputError(f"{path}: a bare number is MiB, and {value} looks like bytes; divide it by 1048576")
    if number and number < fields.LEAST_BARE_MEMORY:
        raise fields.meant_as_gib(value, path)
    return used or None


_RECORDED: dict[str, Reader[Any]] = {
    "load": _readings(_load, 0, _MOST_CPU),
    "memory_used": _readings(_memory_used, fields.LEAST_BARE_MEMORY, _MOST_MIB_USED),
    "pressure": _pressure,
}


def check_scale(figures: object, memory: int, path: str) -> None:
    """For one VM's entry of `metrics`. A bare peak that would also fit the VM as GiB is under a thousandth of it."""
    written = figures.get("memory_used") if isinstance(figures, Mapping) else None
    first = written[0] if isinstance(written, list) and written else None
    if written is None or (isinstance(first, int | float) and first * GIB > memory):  # worth a short cut
        return
    samples = fields.items(lambda value, at: (_exactly(value) or 0, at, value))(written, f"{path}.memory_used")
    peak, at, value = max(samples, key=itemgetter(0), default=(0, "", None))
    if 0 < peak * GIB <= memory:
        raise fields.meant_as_gib(value, at)
