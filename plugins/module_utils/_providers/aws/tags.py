"""EC2 tags: other people's as `key=value`, and Berth's records spread over as many as they need (docs/marks.md)."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import Any

from ..._engine.model import Names
from ..common import records
from ..interface import Json

PREFIX = "berth:"
MARKS = "berth:marks"
PURCHASE = "berth:host"
CORDON = "berth:cordon-"
LEFT_BY = "berth:left-by"
PAUSED = "berth:auto-placement"

MOST_TAGS = 50
_LONGEST_KEY = 128
LONGEST_VALUE = 256


def of(resource: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in resource.get("Tags") or ()}


def plain(tags: Mapping[str, str]) -> Names:
    return frozenset(f"{key}={value}" if value else key for key, value in tags.items() if not key.startswith(PREFIX))


def pairs(tags: Iterable[str]) -> dict[str, str]:
    return {key: value for key, _, value in (tag.partition("=") for tag in sorted(tags))}


def listed(tags: Mapping[str, str]) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in sorted(tags.items())]


def faults(tags: Names) -> Iterator[str]:
    if len(pairs(tags)) < len(tags):
        yield "a key has two values"
    if len(tags) > MOST_TAGS - 5:
        yield f"there are {len(tags)}; AWS allows {MOST_TAGS}, and Berth needs a few of those"
    for key, value in pairs(tags).items():
        if not key or key.lower().startswith((PREFIX, "aws:")):
            yield f"the key '{key}' is not accepted; '{PREFIX}' and 'aws:' are reserved"
        elif len(key) > _LONGEST_KEY or len(value) > LONGEST_VALUE:
            yield f"'{key[:40]}' is too long; a key may have {_LONGEST_KEY} characters, a value {LONGEST_VALUE}"


def write_record(key: str, content: Mapping[str, Any]) -> dict[str, str]:
    # No piece may start or end with a blank, which AWS would drop.
    text = json.dumps(json.loads(records.encode(content)), separators=(",", ":")).replace(" ", r"\u0020")
    starts = range(0, len(text), LONGEST_VALUE)
    return {name: text[start : start + LONGEST_VALUE] for start, name in zip(starts, _piece_keys(key), strict=False)}


def record_keys(tags: Mapping[str, str], key: str) -> list[str]:
    return list(takewhile(tags.__contains__, _piece_keys(key)))


def record_text(tags: Mapping[str, str], key: str) -> str:
    """Pieces of an earlier and longer record may follow, if its writer died before it had removed them."""
    text = "".join(tags[name] for name in record_keys(tags, key))
    with suppress(ValueError):
        return text[: json.JSONDecoder().raw_decode(text)[1]]
    return text


def _piece_keys(key: str) -> Iterator[str]:
    yield key
    yield from (f"{key}:{number}" for number in count(2))
