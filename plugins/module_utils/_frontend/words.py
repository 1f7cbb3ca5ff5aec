"""Counts, lists and sizes as people read them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from .._engine.model import Size
from .._engine.model.units import GIB, show_cpu, show_mib


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names) if len(names) <= most else f"{', '.join(names[:most])} and {len(names) - most:,} more"


def in_order(names: Iterable[str]) -> list[str]:
    """pve2 comes before pve10."""
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name))


def gib(mib: int | Fraction) -> str:
    return f"{float(mib / GIB):,.1f}".removesuffix(".0")


def percent(part: int | Fraction, whole: int | Fraction) -> str:
    """Only what is exactly empty or exactly full says so."""
    if whole <= 0:
        return ""
    rounded = round(100 * part / whole)
    if part in (0, whole):
        return f"{rounded}%"
    return f"{min(max(rounded, 1), 99) if part < whole else max(rounded, 101)}%"


def size(one: Size) -> str:
    return one.instance_type or f"{show_mib(one.memory)}, {show_cpu(one.cpu)}"
