"""A task's arguments before Ansible converts them, which is the last moment to see how they were written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._engine.formats.fields import refuse
from .._engine.formats.json_text import NotJsonError, read_json
from .options import Spec
from .values import leaves

# The options and keys that hold names. Those that may hold ids as well are left out, since ids are numbers.
_NAMING = frozenset(
    {"name", "cluster", "owner", "zone", "zones", "pool", "hosts", "excused_hosts", "only_hosts", "not_hosts"}
    | {"tag", "tags", "host_tags", "reserved_for", "anti_affinity", "affinity", "spread_groups", "control_plane"}
    | {"storage", "network"}
)


def tidied(value: object, option: str, spec: Spec) -> object:
    """A survey or `-e key=value` can give a structure only as JSON, which Ansible would cut at its commas."""
    kind = spec.get(option, {}).get("type")
    if kind == "str" and option in _NAMING and isinstance(value, bool | float):  # Ansible would make another name of it
        raise refuse(value, option, "text. Put it in quotes: YAML reads 1.10 as 1.1, and no as False")
    is_json = isinstance(value, str) and value.lstrip("\ufeff \t\r\n").startswith(("[", "{"))
    if not is_json or kind not in ("list", "dict", "raw") or option == "api_url":  # [::1] is an address
        return value
    try:
        return read_json(str(value), option)
    except NotJsonError:
        if kind == "dict":  # Ansible reads Python's notation too
            return value
        raise


def name_warnings(arguments: Mapping[str, Any]) -> Iterator[str]:
    """Warnings about names that YAML may have changed. The playbook's own text is out of a module's reach."""
    named = {option: value for option, value in arguments.items() if option not in ("plan", "metrics")}
    for path, key, value in leaves(named):
        if (key in _NAMING or path == "vms") and isinstance(value, int | float):
            yield (
                f"{path}: the name came as the {'boolean' if isinstance(value, bool) else 'number'} {value}. "
                "Put it in quotes: YAML reads 010 as 8, 1.10 as 1.1, 1:20 as 80 and no as False"
            )
