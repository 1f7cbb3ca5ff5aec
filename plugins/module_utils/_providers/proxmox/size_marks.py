"""The marks that bear on a VM's size, each as the value of one tag: `cpu-1-8_memory-2g-16g`.

Reading only takes a value apart, into what a user would have written. The engine's readers judge that.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ..._engine.formats import fields
from ..._engine.model import Autoscale, Bounds, Size
from ..._engine.model.units import GIB, cores

_MOST_DECIMALS = 30  # that the engine reads; an exponent gives the rest
_TARGETS = {"load": "load_target", "memory": "memory_target"}
_SHRINK = {"shrink": True, "noshrink": False}


class Form(NamedTuple):
    write: Callable[[Any], str]
    pattern: str
    example: str
    stated: Callable[[re.Match[str]], object]

    def read(self, text: str, path: str) -> object:
        if found := re.fullmatch(self.pattern, text):
            return self.stated(found)
        raise fields.refuse(text, path, f"a value such as {self.example}")


def _memory(mib: int) -> str:
    return f"{mib}m" if mib % GIB else f"{mib // GIB}g"


def _decimal(number: Fraction) -> str:
    """Every digit that the user wrote, which a float would not keep."""
    places = next(count for count in range(number.denominator.bit_length()) if 10**count % number.denominator == 0)
    shown = min(places, _MOST_DECIMALS)
    whole, rest = divmod(int(number * 10**places), 10**shown)
    return str(whole) + (f".{rest:0{shown}}" if shown else "") + (f"e-{places - shown}" if places > shown else "")


def _size(size: Size) -> str:
    return f"cpu-{cores(size.cpu)}_memory-{_memory(size.memory)}"


def _bounds(bounds: Bounds) -> str:
    low, high = bounds.min, bounds.max
    return f"cpu-{cores(low.cpu)}-{cores(high.cpu)}_memory-{_memory(low.memory)}-{_memory(high.memory)}"


def _autoscale(wish: Autoscale) -> str:
    targets = [f"{word}-{_decimal(value)}" for word, key in _TARGETS.items() if (value := getattr(wish, key))]
    shrink = [word for word, value in _SHRINK.items() if value is wish.shrink]
    return "_".join(["on" if wish.enabled else "off", *targets, *shrink])


FORMS: Mapping[str, Form] = {
    "bounds": Form(
        _bounds,
        r"cpu-([^-_]+)-([^-_]+)_memory-([^-_]+)-([^-_]+)",
        "cpu-1-8_memory-2g-16g",
        lambda found: {"min": {"cpu": found[1], "memory": found[3]}, "max": {"cpu": found[2], "memory": found[4]}},
    ),
    "memory_slot": Form(_memory, r".+", "512m", lambda found: found[0]),
    "autoscale": Form(
        _autoscale,
        r"(?P<enabled>on|off)(_load-(?P<load_target>[^_]+))?(_memory-(?P<memory_target>[^_]+))?"
        r"(_(?P<shrink>(no)?shrink))?",
        "on_load-0.9_memory-0.75_shrink",
        lambda found: found.groupdict() | {"shrink": _SHRINK.get(found["shrink"])},
    ),
    "resizing_to": Form(_size, r"cpu-(?P<cpu>[^_]+)_memory-(?P<memory>[^_]+)", "cpu-4_memory-8g", re.Match.groupdict),
}
