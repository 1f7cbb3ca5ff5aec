"""What the readers and the writers of a fleet file's entries share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..model import (
    Host,
    Obstacle,
    Vm,
)
from . import fields
from .fields import Reader


def as_dataclass(kind: Any, keys: Mapping[str, Reader[Any]], *required: str) -> Reader[Any]:
    """Reads a record whose keys are the fields of a dataclass."""
    return lambda value, path: kind(**fields.record(value, path, keys, required))


read_obstacle = as_dataclass(Obstacle, {"reason": fields.name, "message": fields.text}, "reason", "message")


def stated(**values: Any) -> dict[str, Any]:
    """Only what differs from nothing, so that an export stays readable."""
    return {key: sorted(value) if isinstance(value, frozenset) else value for key, value in values.items() if value}


def measured(thing: Host | Vm) -> dict[str, int]:
    return {} if thing.memory_used is None else {"memory_used": thing.memory_used}
