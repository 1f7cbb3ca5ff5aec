"""EC2's filters: any value of a filter may match, and every filter must."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from lab.aws.errors import bad_value
from lab.aws.model import Json, Resource

Item = TypeVar("Item")
# Gives an item's value for a filter, or a list of them, or None.
Reader = Callable[[Any], Any]

WILDCARDS = {"*": ".*", "?": ".?"}


def select(items: Iterable[Item], filters: list[Json], readers: Mapping[str, Reader]) -> list[Item]:
    tests = [(_reader(entry.get("Name", "null"), readers), _pattern(entry.get("Values", []))) for entry in filters]
    return [item for item in items if all(_matches(read(item), pattern) for read, pattern in tests)]


def tag_keys(resource: Resource) -> list[str]:
    return list(resource.tags)


def _reader(name: str, readers: Mapping[str, Reader]) -> Reader:
    if name.startswith("tag:"):
        return lambda item: item.tags.get(name.removeprefix("tag:"))
    if name not in readers:
        raise bad_value(f"The filter '{name}' is invalid")
    return readers[name]


def _pattern(values: list[str]) -> re.Pattern[str]:
    """A backslash makes the next character literal."""
    choices = (
        "".join(WILDCARDS.get(piece) or re.escape(piece[-1]) for piece in re.findall(r"(?s)\\?.", value))
        for value in values
    )
    return re.compile("|".join(choices), re.DOTALL)


def _matches(found: Any, pattern: re.Pattern[str]) -> bool:
    values = found if isinstance(found, list) else [found]
    return any(value is not None and pattern.fullmatch(str(value)) for value in values)
