"""EC2 tags, which Berth knows as `key=value`, and their limits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._engine.model import Names
from ..._engine.model.rule_tags import read_tag
from ..interface import Json

PREFIX = "berth:"

MOST_TAGS = 50
_LONGEST_KEY = 128
LONGEST_VALUE = 256


def of(resource: Json) -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in resource.get("Tags") or ()}


def plain(tags: Mapping[str, str]) -> Names:
    """All but Berth's own. A rule that somebody typed with Berth's prefix is theirs."""
    theirs = ((key, value) for key, value in tags.items() if not key.startswith(PREFIX) or read_tag(key))
    return frozenset(f"{key}={value}" if value else key for key, value in theirs)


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
