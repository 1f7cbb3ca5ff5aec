"""Holds a reply against the shape that it must have, in the parts that Berth reads.

A proxy's `{}` would otherwise pass for a site without VMs, and a write that never arrived for one that worked.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# A shape is None, a type, a function that accepts a value, [the shape of each item], {key: shape}, or
# (a shape, None) for one that may be null. A key that ends in `?` may be missing or null.
Shape = Any


def misfit(shape: Shape, value: object) -> str | None:
    """The first place at which the value lacks the shape, such as `[2].zone.name`, if there is one."""
    place = _misfit(shape, value)
    return None if place is None else place.lstrip(".") or "its top"


def has_shape(shape: Shape, value: object) -> bool:
    return _misfit(shape, value) is None


def _misfit(shape: Shape, value: object) -> str | None:
    if isinstance(shape, tuple):
        return None if value is None else _misfit(shape[0], value)
    if isinstance(shape, dict):
        return _misfit_of_keys(shape, value) if isinstance(value, dict) else ""
    if isinstance(shape, list):
        return _misfit_of_items(shape[0], value) if isinstance(value, list) else ""
    if shape is None:
        return None if value is None else ""
    return None if (type(value) is shape if isinstance(shape, type) else shape(value)) else ""


def _misfit_of_keys(shape: Mapping[str, Shape], value: Mapping[str, object]) -> str | None:
    for written, inner in shape.items():
        key = written.removesuffix("?")
        if key != written and value.get(key) is None:
            continue
        if (place := _misfit(inner, value[key]) if key in value else "") is not None:
            return f".{key}{place}"
    return None


def _misfit_of_items(shape: Shape, items: list[object]) -> str | None:
    for index, item in enumerate(items):
        if (place := _misfit(shape, item)) is not None:
            return f"[{index}]{place}"
    return None
