"""Keys that mean the same in a request, a policy and a fleet file."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

from ..errors import InputError
from ..model import CONSENTS, NO_RULES, Names, Rules
from ..model.rules import MOVES
from ..model.units import parse_mib
from ..text import Unquoted
from . import fields, limits, sizing
from .fields import Reader

consents = fields.set_of(fields.choice(CONSENTS))

RULE_KEYS: Mapping[str, Reader[Any]] = {
    "zone": fields.name,
    "pool": fields.name,
    "host_tags": fields.names,
    "only_hosts": fields.names,
    "not_hosts": fields.names,
    "anti_affinity": fields.names,
    "not_with": fields.names,
    "affinity": fields.names,
    "spread_groups": fields.names,
    "control_plane": fields.name,
    "move": fields.choice(MOVES),
    "allow": consents,
    "bounds": sizing.BoundsReader(fields.memory),
    "memory_slot": sizing.memory_slot,
    "autoscale": sizing.autoscale,
}

# For what people type. Berth itself writes sizes as bare numbers of MiB, however small.
TYPED_RULE_KEYS: Mapping[str, Reader[Any]] = {
    **RULE_KEYS,
    "bounds": sizing.BoundsReader(fields.vm_memory),
    "memory_slot": fields.above_zero(fields.vm_memory),
}

ROOM_KEYS: Mapping[str, Reader[Any]] = {
    "cpu_overcommit": fields.ratio,
    "memory_overcommit": fields.ratio,
    "reserved_cpu": fields.cpu,
    "reserved_memory": fields.memory,
}

HOST_KEYS: Mapping[str, Reader[Any]] = {
    "zone": fields.name,
    "pool": fields.name,
    "tags": fields.names,
    "reserved_for": fields.names,
    "managed": fields.boolean,
    **ROOM_KEYS,
}


def record_with_rules(
    value: object, path: str, readers: Mapping[str, Reader[Any]], required: Iterable[str] = ()
) -> dict[str, Any]:
    """`fields.record` for readers that include RULE_KEYS. Its bounds are judged by its own `memory_slot`."""
    if isinstance(value, Mapping) and value.get("memory_slot") not in (None, ""):
        bounds = cast("sizing.BoundsReader", readers["bounds"])
        readers = {**readers, "bounds": replace(bounds, slot=parse_mib(value["memory_slot"], "m"))}
    return fields.record(value, path, readers, required)


def take_rules(values: dict[str, Any]) -> Rules:
    stated = fields.take(values, RULE_KEYS)
    return Rules(**stated) if stated else NO_RULES


def read_rules(value: object, path: str) -> Rules:
    return Rules(**record_with_rules(value, path, RULE_KEYS))


def require_size(values: Mapping[str, Any], alternative: str, path: str) -> None:
    if alternative not in values and (missing := [key for key in ("cpu", "memory") if key not in values]):
        raise InputError(*(f"{path}.{key}: missing; give `cpu` and `memory`, or `{alternative}`" for key in missing))


def tags(value: object, path: str) -> Names:
    """A list, or a dictionary whose entries become `key=value`."""
    if isinstance(value, Mapping):
        pairs = fields.by_name(_tag_value)(value, path)
        found = frozenset(f"{key}={text}" if text else key for key, text in pairs.items())
    else:
        found = fields.names(value, path)
    limits.require(len(found), limits.TAGS, "tags", path)
    return found


def _tag_value(value: object, path: str) -> str:
    # A playbook's `yes` arrives as a boolean, and a fleet file's must give the same tag.
    if isinstance(meant := value.meant if isinstance(value, Unquoted) else value, bool):
        return str(meant).lower()
    text = "" if value is None else fields.text(value, path)
    limits.require(len(text), limits.NAME_LENGTH, "characters", path)
    return unicodedata.normalize("NFC", text)
