"""Walks through options and results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any


def leaves(values: Mapping[str, Any]) -> Iterator[tuple[str, str, object]]:
    """Each single value, in order, with its path and the nearest key above it."""
    waiting = [(key, key, value) for key, value in reversed(list(values.items()))]
    while waiting:
        path, key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{path}.{inner}", inner, item) for inner, item in reversed(value.items())]
        elif isinstance(value, list | tuple):
            waiting += reversed([(f"{path}[{index}]", key, item) for index, item in enumerate(value)])
        else:
            yield path, key, value
