"""Reads JSON, from a file or from an option that was given as text."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from ..errors import InputError
from ..text import Unquoted, brief
from . import limits


class NotJsonError(InputError):
    """The text may yet be something else."""


def read_json(text: str | bytes, path: str) -> Any:
    def dictionary(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            owner = f" in '{brief(found['name'])}'" if key != "name" and isinstance(found.get("name"), str) else ""
            raise InputError(f"{path}: the key '{brief(key)}' is given twice{owner}; remove one of the two")
        return found

    try:
        content = text.removeprefix("\ufeff") if isinstance(text, str) else text
        return json.loads(content, object_pairs_hook=dictionary, parse_float=_decimal)
    except RecursionError:
        raise InputError(f"{path}: is nested deeper than the limit of {limits.DEPTH} levels") from None
    except ValueError as error:
        raise NotJsonError(f"{path}: is not valid JSON: {error}") from None


def _decimal(written: str) -> Unquoted:
    """As a name, 1.10 is not 1.1."""
    return Unquoted.of(written, float(written))
