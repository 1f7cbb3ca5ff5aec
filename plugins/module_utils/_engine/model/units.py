"""Sizes as people write them. Inside, cpu is in thousandths of a core, and memory and disk are in MiB."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import lru_cache

from ..text import Unquoted

CORE = 1000
GIB = 1024

_QUANTITY = re.compile(r"(\d{1,15}(?:\.\d{0,20})?|\.\d{1,20})\s*([a-z]*)", re.ASCII | re.IGNORECASE)
_MIB_PER_UNIT = {
    prefix + suffix: Fraction(1024) ** power
    for power, prefix in enumerate("kmgt", start=-1)
    for suffix in ("", "b", "i", "ib")
}


def split_quantity(value: object) -> tuple[Fraction, str] | None:
    """The number and the unit of `16 GB` or `0.25`, or None for anything else."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    found = _QUANTITY.fullmatch(" ".join(str(value).split()))  # which knows the non-breaking spaces too
    if not found and isinstance(value, Unquoted):  # such as 16_384
        return split_quantity(value.meant)
    return (Fraction(found[1]), found[2]) if found else None


def parse_cpu(value: object) -> int | None:
    return _parse_cpu(value) if isinstance(value, int | float | str) else None


def parse_mib(value: object, bare_unit: str) -> int | None:
    return _parse_mib(value, bare_unit) if isinstance(value, int | float | str) else None


# A fleet has many VMs and few sizes.
@lru_cache(maxsize=1024, typed=True)
def _parse_cpu(value: float | str) -> int | None:
    quantity = split_quantity(value)
    if quantity is None or quantity[1] not in ("", "m"):
        return None
    number, unit = quantity
    return math.ceil(number if unit else number * CORE)


@lru_cache(maxsize=1024, typed=True)
def _parse_mib(value: float | str, bare_unit: str) -> int | None:
    quantity = split_quantity(value)
    if quantity is None:
        return None
    factor = _MIB_PER_UNIT.get(quantity[1].lower() or bare_unit)
    return None if factor is None else math.ceil(quantity[0] * factor)


def plain(number: Fraction) -> int | float:
    """A number that JSON can hold, whole where it can be."""
    return int(number) if number.denominator == 1 else float(number)


def cores(cpu: int) -> int | float:
    return cpu / CORE if cpu % CORE else cpu // CORE


def gib(mib: int) -> int | float:
    return mib / GIB if mib % GIB else mib // GIB


def show_cpu(cpu: int) -> str:
    return f"{cores(cpu)} {'core' if cpu == CORE else 'cores'}"


def show_mib(mib: int) -> str:
    """Never rounded: `16 GiB free, 16 GiB wanted` would explain nothing."""
    return f"{gib(mib)} GiB" if mib % 256 == 0 and (mib == 0 or mib >= GIB) else f"{mib} MiB"


def show_data(mib: int) -> str:
    """An amount to copy. It is rounded, since it is an estimate."""
    if mib < GIB:
        return f"{mib} MiB"
    amount, unit = (mib / GIB, "GiB") if mib < GIB * GIB else (mib / GIB / GIB, "TiB")
    return f"{amount:,.1f}".removesuffix(".0") + f" {unit}"
