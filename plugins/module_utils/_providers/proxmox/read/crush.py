"""Follows CRUSH rules through the tree of OSDs, to the failure domains of a pool."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from ...._engine.errors import BerthError
from ...._engine.model.storage_cluster import FailureDomain
from ...interface import Json

_RULE = re.compile(r"^rule \S+ \{$(.*?)^\}", re.MULTILINE | re.DOTALL)
_TAKE = re.compile(r"take (\S+)(?: class (\S+))?")
_CHOOSE = re.compile(r"choose(?:leaf|msr)?(?: firstn| indep)? (-?\d+) type (\S+)")

# How many buckets a step picks, and of which type.
_Choice = tuple[int, str]


def rules_in(text: str) -> dict[int, list[str]]:
    """The steps of each rule, by its id, from a map as crushtool prints it."""
    bodies = ((re.search(r"^\s*id (\d+)", body, re.MULTILINE), body) for body in _RULE.findall(text))
    return {int(id[1]): re.findall(r"^\s*step (.*\S)", body, re.MULTILINE) for id, body in bodies if id}


def buckets_in(bucket: Json) -> Iterator[Json]:
    yield bucket
    for child in bucket.get("children", ()):
        yield from buckets_in(child)


def osds_in(bucket: Json) -> Iterator[Json]:
    return (one for one in buckets_in(bucket) if one.get("type") == "osd")


def domains_of(
    steps: Sequence[str], size: int, tree: Json, holds_data: Callable[[Json], bool]
) -> tuple[FailureDomain, ...]:
    """A rule may take from the tree several times, as one does that keeps the first copy on a faster class."""
    taken: list[FailureDomain] = []
    start, device_class = None, None
    choices: list[_Choice] = []

    def usable(osd: Json) -> bool:
        return holds_data(osd) and device_class in (None, osd.get("device_class"))

    for step in steps:
        if take := _TAKE.fullmatch(step):
            start = next((one for one in buckets_in(tree) if str(one.get("name")) == take[1]), None)
            device_class, choices = take[2], []
        elif choose := _CHOOSE.fullmatch(step):
            count = int(choose[1])
            choices.append((count if count > 0 else size + count, choose[2]))
        elif step == "emit" and start:
            taken += _spread(start, choices, usable)
        elif not step.startswith("set_"):
            raise BerthError("api_error", f"Berth cannot follow the step `{step}` of a CRUSH rule")
    return taken[0].domains if len(taken) == 1 and taken[0].domains and taken[0].picks >= size else tuple(taken)


def _spread(bucket: Json, choices: Sequence[_Choice], usable: Callable[[Json], bool]) -> list[FailureDomain]:
    """The bucket as a domain, or nothing if it can hold no copy."""
    name = str(bucket["name"])
    if not choices:
        daemons = frozenset(osd["name"] for osd in osds_in(bucket) if usable(osd))
        return [FailureDomain(name, daemons)] if daemons else []
    picks, kind = choices[0]
    children = sorted((one for one in buckets_in(bucket) if one.get("type") == kind), key=lambda one: str(one["name"]))
    domains = tuple(domain for child in children for domain in _spread(child, choices[1:], usable))
    return [FailureDomain(name, picks=picks, domains=domains)] if domains and picks > 0 else []
