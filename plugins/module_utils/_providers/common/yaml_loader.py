"""PyYAML's safe loader, with what Berth needs added.

Left alone, it turns the names `010` and `no` into 8 and false, lets the last of two equal keys win, and has no limits.
"""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache
from typing import Any

from ..._engine.errors import InputError
from ..._engine.formats import limits
from ..._engine.text import Unquoted, brief
from .libraries import require

with suppress(ImportError):  # `require` names it
    import yaml

_CORE = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_CORE + kind for kind in ("str", "int", "float", "bool", "null", "map", "seq"))}
_LONGEST_NUMBER = 40
_PASTED = {
    rb"^ *\t": "indent with spaces, not tabs",
    "\u00a0|\u202f".encode(): "replace the non-breaking spaces there with plain ones",
    rb"^```": "remove the Markdown fence",
    rb"^ *//": "JSON has no comments",
}


def read_yaml(content: bytes, where: str) -> object:
    """The one document, or None. No message quotes the content, since the wrong file may hold secrets."""
    require("a fleet file in YAML", "PyYAML")
    try:
        documents = [one for one in yaml.load_all(content, _loader()) if one is not None]
    except _Fault as fault:
        raise InputError(f"{where}, {fault}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        problem = f"is not UTF-8 or UTF-16 text (see line {line}): {error.reason}; save it as UTF-8"
        raise InputError(f"{where} {problem}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        problem = f"{error.problem} on line {line + 1}{_likely_cause(content, line)}"
        raise InputError(f"{where} is neither YAML nor JSON: {problem}") from None
    if len(documents) > 1:
        raise InputError(f"{where} holds {len(documents)} YAML documents; join them, without `---` between")
    return documents[0] if documents else None


def _likely_cause(content: bytes, line: int) -> str:
    """The parser may notice a fault only on a later line."""
    before = b"\n".join(content.split(b"\n", line + 1)[max(line - 2, 0) : line + 1])
    return next((f"; {cure}" for pattern, cure in _PASTED.items() if re.search(pattern, before, re.MULTILINE)), "")


class _Fault(Exception):
    def __init__(self, place: Any, problem: str) -> None:
        super().__init__(f"line {place.start_mark.line + 1}: {problem}")


class _Checks:
    """Holds each node against the limits as it is composed, before any alias or merge is written out."""

    _start: Any
    peek_event: Any

    def __init__(self, content: bytes) -> None:
        self._start(content)
        self.anchors: dict[str, Any] = {}
        self._sizes: dict[str, int] = {}  # the count of values in each anchor that has ended
        self._values = self._depth = 0

    def compose_node(self: Any, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self._values
        if isinstance(event, yaml.AliasEvent):
            self._count_alias(event)
            return yaml.composer.Composer.compose_node(self, parent, index)
        _check_start(event, self._depth)
        self.anchors.pop(event.anchor, None)  # YAML lets a name be used again, and PyYAML does not
        self._sizes.pop(event.anchor, None)
        self._depth += 1
        node = yaml.composer.Composer.compose_node(self, parent, index)
        self._depth -= 1
        self._count(1, event)
        if event.anchor:
            self._sizes[event.anchor] = self._values - before
        if isinstance(node, yaml.MappingNode):
            _check_keys(node)
        return node

    def _count_alias(self, event: Any) -> None:
        if event.anchor not in self._sizes:
            raise _Fault(event, f"the alias *{brief(event.anchor)} needs an anchor that ends before it")
        self._count(self._sizes[event.anchor], event)

    def _count(self, values: int, event: Any) -> None:
        self._values += values
        if self._values > limits.YAML_VALUES:
            raise _Fault(event, f"with aliases written out, it passes the limit of {limits.YAML_VALUES:,} values")


@cache
def _loader() -> Any:
    """It is made on first use, since Ansible wants every file to load without PyYAML."""
    # libyaml parses many times faster, but its own composer has no hook, and deep nesting crashes it.
    bases = (yaml.composer.Composer, yaml.CSafeLoader) if yaml.__with_libyaml__ else (yaml.SafeLoader,)

    loader: Any = type("Loader", (_Checks, *bases), {"_start": bases[-1].__init__})
    for kind in ("int", "float", "bool"):
        loader.add_constructor(_CORE + kind, _unquoted)
    for kind in ("timestamp", "value", "merge", "yaml"):
        loader.add_constructor(_CORE + kind, yaml.SafeLoader.construct_scalar)
    return loader


def _check_start(event: Any, depth: int) -> None:
    if event.tag not in _TAGS:
        raise _Fault(event, f"the tag {brief(event.tag)} is not accepted; a fleet file is plain YAML")
    if depth >= limits.DEPTH and not isinstance(event, yaml.ScalarEvent):
        raise _Fault(event, f"it is nested deeper than the limit of {limits.DEPTH} levels")


def _check_keys(mapping: Any) -> None:
    seen = set()
    for key, value in mapping.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _Fault(mapping, "a key is a list or a dictionary; a fleet file is not a template")
        if key.tag == _CORE + "merge":
            sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
            if not all(isinstance(source, yaml.MappingNode) for source in sources):
                raise _Fault(mapping, "`<<` takes a dictionary, or a list of them")
        elif key.value in seen:
            raise _Fault(mapping, f"the dictionary that starts here has the key '{brief(key.value)}' twice")
        seen.add(key.value)


def _unquoted(loader: Any, node: Any) -> object:
    """A number or a boolean keeps its spelling, since it may be a name."""
    word = loader.construct_scalar(node)
    if len(word) <= _LONGEST_NUMBER and ":" not in word:  # nobody means 80 cores by 1:20
        with suppress(ValueError, LookupError):
            return Unquoted.of(word, yaml.SafeLoader.yaml_constructors[node.tag](loader, node))
    return word
