"""What every provider's login does with the connection options and the environment variables behind them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..._engine.errors import InputError
from ..._engine.formats import fields

Values = Mapping[str, Any]
# By option, the variables that stand in for it. The first that is set counts.
Variables = Mapping[str, Sequence[str]]


def given(options: Values) -> dict[str, Any]:
    """The options that have a value. A survey or a template leaves the others empty."""
    return {key: value for key, value in options.items() if value not in (None, "", [])}


def refuse_unusable(keys: Iterable[str], instead: str) -> None:
    if faults := [f"{key}: {instead}" for key in keys]:
        raise InputError(*faults)


def from_environment(variables: Variables, environment: Mapping[str, str]) -> dict[str, str]:
    found = {key: next(filter(None, map(environment.get, names)), None) for key, names in variables.items()}
    return {key: value for key, value in found.items() if value}


def merged(own: Values, found: Values, outvoted: Collection[str] = ()) -> dict[str, Any]:
    """The task's own values, and the environment's for the rest, except those that would say the same another way."""
    return {key: value for key, value in found.items() if key not in outvoted} | dict(own)


def timeout(values: Values, default: int) -> int:
    return fields.integer(1, 3600)(values.get("api_timeout", default), "api_timeout")


def trust(values: Values, locate: Callable[[str], str]) -> bool | str:
    """`validate_certs` and `ca_path` as one setting."""
    if not fields.boolean(values.get("validate_certs", True), "validate_certs"):
        return False
    if "ca_path" not in values:
        return True
    if not Path(path := locate(values["ca_path"])).exists():
        raise fields.refuse(values["ca_path"], "ca_path", "the path of a file or folder of certificates")
    return path
