"""A site's policy, for a call that comes before the things that its overrides are for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._values import from_text


def with_optional_overrides(policy: object, kinds: Sequence[str]) -> Any:
    """What is not in the right form stays as it is, for the module to refuse."""
    found = from_text(policy, "berth_policy")
    if not isinstance(found, Mapping):
        return found
    return {key: _optional(value) if key in kinds else value for key, value in found.items()}


def _optional(overrides: object) -> object:
    if isinstance(overrides, list):
        return list(map(_optional, overrides))
    return {**overrides, "optional": True} if isinstance(overrides, Mapping) else overrides
