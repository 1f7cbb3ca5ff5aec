"""Rules that people type as plain tags in a platform's own interface, such as `berth_anti_affinity_db`.

That spelling is the one that every platform accepts. Other separators work too, since they are what people will try.
"""

from __future__ import annotations

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from ..errors import suggest
from .common import Names
from .rules import CONSENTS, MOVES, NO_RULES, Rules

_SINGLE = ("zone", "pool", "control_plane", "move")
_LISTS = ("host_tags", "only_hosts", "not_hosts", "anti_affinity", "not_with", "affinity", "spread_groups", "allow")
_NOT_BY_TAG = ("bounds", "memory_slot", "autoscale")
_KEYS = (*_SINGLE, *_LISTS, *_NOT_BY_TAG)
_CHOICES = {"move": MOVES, "allow": CONSENTS}

_START = re.compile(r"berth([_.:-])(.+)", re.IGNORECASE | re.DOTALL)
_RULE = re.compile(rf"({'|'.join(_KEYS).replace('_', '[_-]')})(?:([_.=:-])(.*))?", re.IGNORECASE | re.DOTALL)
_SEPARATOR = re.compile(r"[_.=:-]")
_NEAR = 0.75


class RuleTag(NamedTuple):
    key: str = ""
    values: tuple[str, ...] = ()
    fault: str | None = None  # why it gives no rule


@lru_cache(maxsize=4096)
def read_tag(tag: str) -> RuleTag | None:
    """What a tag says, if it is meant as a rule."""
    if not (start := _START.fullmatch(tag)):
        return None
    if rule := _RULE.fullmatch(start[2]):
        return _rule(rule[1].lower().replace("-", "_"), rule[2], rule[3] or "")
    words = _SEPARATOR.split(start[2].lower())
    for count in (2, 1):
        alike = [key for key in _KEYS if count == 1 or "_" in key]
        if near := get_close_matches("_".join(words[:count]), alike, 1, _NEAR):
            return RuleTag(fault=f"it names no rule; did you mean '{near[0]}'?")
    # Berth's own marks, and tags such as berth-demo, start with the other separators.
    known = ", ".join(sorted((*_SINGLE, *_LISTS)))
    return (
        RuleTag(fault=f"it names no rule; expected berth_RULE_VALUE with one of: {known}") if start[1] == "_" else None
    )


def _rule(key: str, separator: str | None, text: str) -> RuleTag:
    if key in _NOT_BY_TAG:
        return RuleTag(fault=f"`{key}` cannot be a tag; give it in `policy.vm_overrides`")
    # Berth's own marks may join a list with dots, and people copy those.
    parts = re.split("[.,]" if separator == "." else ",", text) if key in _LISTS else [text]
    values = tuple(part.strip().lower() if key in _CHOICES else part.strip() for part in parts)
    if not all(values):
        return RuleTag(fault=f"it lacks a value, as in berth_{key}_{_CHOICES.get(key, ['NAME'])[0]}")
    if wrong := [value for value in values if value not in _CHOICES.get(key, values)]:
        return RuleTag(fault=f"`{key}` cannot be '{wrong[0]}'; {suggest(wrong[0], _CHOICES[key])}")
    return RuleTag(key, values)


@lru_cache(maxsize=4096)
def rules_in(tags: Names) -> Rules:
    """The rules of a VM's tags. Two values for one rule give none, and are among the `faults_in` them."""
    given = _values_in(tags)
    rules = {key: frozenset(values) if key in _LISTS else min(values) for key, values in given.items()}
    usable = {key: value for key, value in rules.items() if key in _LISTS or len(given[key]) == 1}
    return Rules(**usable) if usable else NO_RULES  # type: ignore[arg-type]


def faults_in(tags: Names) -> dict[str, str]:
    """By tag, why one that is meant as a rule gives none."""
    read = {tag: found for tag in sorted(tags) if (found := read_tag(tag))}
    twice = {key for key, values in _values_in(tags).items() if key in _SINGLE and len(values) > 1}
    clashes = {tag: f"another tag gives `{one.key}` too; remove one" for tag, one in read.items() if one.key in twice}
    return {tag: one.fault for tag, one in read.items() if one.fault} | clashes


def with_berth_misspelt(tag: str) -> str | None:
    """The rule tag that this one would be, but for a slip in its first word."""
    first = _SEPARATOR.split(tag, maxsplit=1)[0].lower()
    if first == "berth" or not set(first) <= set("berth") or not get_close_matches(first, ["berth"], 1, 0.8):
        return None
    meant = f"berth{tag[len(first) :]}"
    return meant if (found := read_tag(meant)) and not found.fault else None


def _values_in(tags: Names) -> dict[str, set[str]]:
    given: dict[str, set[str]] = {}
    for found in filter(None, map(read_tag, tags)):
        if not found.fault:
            given.setdefault(found.key, set()).update(found.values)
    return given
