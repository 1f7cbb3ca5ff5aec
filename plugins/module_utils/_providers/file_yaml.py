"""Builds plain values from the YAML parser's events.

PyYAML's own loader recurses, lets the last of two equal keys win, and turns the names `010` and `no` into 8 and false.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from .._engine.errors import InputError
from .._engine.formats import limits
from .._engine.text import Unquoted, brief
from .common.libraries import require

with suppress(ImportError):  # `require` names it
    import yaml

_CORE = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_CORE + kind for kind in ("str", "int", "float", "bool", "null", "map", "seq"))}
_LONGEST_NUMBER = 40
_PASTED = {
    r"^ *\t": "indent with spaces, not tabs",
    r"[\u00a0\u202f]": "replace the non-breaking spaces there with plain ones",
    r"^```": "remove the Markdown fence",
    r"^ *//": "JSON has no comments",
}


class _Merge(str):
    """The key `<<`, without quotes."""


@dataclass
class _Open:
    """A list or a dictionary whose end is still to come."""

    start: Any  # its event
    values_before: int
    items: list[Any] = field(default_factory=list)  # of a dictionary, keys and values in turn


def read_yaml(text: str, where: str) -> object:
    require("a fleet file in YAML", "PyYAML")
    try:
        return _Builder(text, where).build()
    except yaml.MarkedYAMLError as error:
        # Not the error's own text, which may quote the file, and the wrong file may hold secrets.
        line = error.problem_mark.line if error.problem_mark else 0
        problem = f"{error.problem} on line {line + 1}{_likely_cause(text, line)}"
    except yaml.reader.ReaderError as error:
        problem = error.reason
    raise InputError(f"{where} is neither YAML nor JSON: {problem}")


def _likely_cause(text: str, line: int) -> str:
    """The parser may notice a fault only on a later line."""
    before = "\n".join(text.split("\n", line + 1)[max(line - 2, 0) : line + 1])
    return next((f"; {cure}" for pattern, cure in _PASTED.items() if re.search(pattern, before, re.MULTILINE)), "")


class _Builder:
    def __init__(self, text: str, where: str) -> None:
        self._parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text)
        self._where = where
        self._open = [_Open(None, 0)]  # the outermost holds the documents
        self._values = 0
        self._anchors: dict[str, tuple[Any, int]] = {}  # each with the count of values in it
        self._words: dict[str, Any] = {}

    def build(self) -> object:
        handlers = {
            yaml.ScalarEvent: self._scalar,
            yaml.AliasEvent: self._alias,
            yaml.MappingStartEvent: self._begin,
            yaml.SequenceStartEvent: self._begin,
            yaml.MappingEndEvent: self._end,
            yaml.SequenceEndEvent: self._end,
        }
        for event in iter(self._parser.get_event, None):
            if handler := handlers.get(type(event)):
                handler(event)
            if self._values > limits.YAML_VALUES:
                raise self._fault(
                    event, f"with aliases written out, it passes the limit of {limits.YAML_VALUES:,} values"
                )
        documents = [one for one in self._open[0].items if one is not None]
        if len(documents) > 1:
            raise InputError(f"{self._where} holds {len(documents)} YAML documents; join them, without `---` between")
        return documents[0] if documents else None

    def _scalar(self, event: Any) -> None:
        self._check_tag(event)
        value = event.value
        if event.implicit[0] or event.tag not in (None, "!", _CORE + "str"):
            if value not in self._words:
                self._words[value] = self._unquoted(value)
            value = self._words[value]
        self._values += 1
        self._open[-1].items.append(value)
        if event.anchor:
            self._anchors[event.anchor] = value, 1

    def _unquoted(self, word: str) -> object:
        tag = self._parser.resolve(yaml.ScalarNode, word, (True, False)) if len(word) <= _LONGEST_NUMBER else ""
        kind = tag.removeprefix(_CORE)
        if kind in ("int", "float", "bool") and ":" not in word:  # nobody means 80 cores by 1:20
            with suppress(ValueError):
                return Unquoted.of(word, self._parser.construct_object(yaml.ScalarNode(tag, word)))
        return None if kind == "null" else _Merge(word) if kind == "merge" else word

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise self._fault(event, f"the alias *{brief(event.anchor)} needs an anchor that ends before it")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._open[-1].items.append(value)

    def _begin(self, event: Any) -> None:
        self._check_tag(event)
        if len(self._open) > limits.DEPTH:
            raise self._fault(event, f"it is nested deeper than the limit of {limits.DEPTH} levels")
        self._open.append(_Open(event, self._values))
        self._values += 1

    def _end(self, event: Any) -> None:
        closed = self._open.pop()
        value = self._dictionary(closed) if isinstance(event, yaml.MappingEndEvent) else closed.items
        self._open[-1].items.append(value)
        if closed.start.anchor:
            self._anchors[closed.start.anchor] = value, self._values - closed.values_before

    def _dictionary(self, closed: _Open) -> dict[Any, Any]:
        own: dict[Any, Any] = {}
        merged: dict[Any, Any] = {}
        for key, value in zip(closed.items[::2], closed.items[1::2], strict=True):
            if isinstance(key, _Merge):
                merged |= self._merged(value, closed)
            elif isinstance(key, list | dict):
                raise self._fault(closed.start, "a key is a list or a dictionary; a fleet file is not a template")
            elif key in own:
                raise self._fault(
                    closed.start, f"the dictionary that starts here has the key '{brief(str(key))}' twice"
                )
            else:
                own[key] = value
        return merged | own if merged else own

    def _merged(self, value: object, closed: _Open) -> dict[Any, Any]:
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise self._fault(closed.start, "`<<` takes a dictionary, or a list of them")
        return {key: item for source in reversed(sources) for key, item in source.items()}

    def _check_tag(self, event: Any) -> None:
        if event.tag not in _TAGS:
            raise self._fault(event, f"the tag {brief(event.tag)} is not accepted; a fleet file is plain YAML")

    def _fault(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self._where}, line {event.start_mark.line + 1}: {problem}")
