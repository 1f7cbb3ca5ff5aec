"""Keeps a provider's names exact in what Berth writes and reads again.

A typed name is trimmed and normalised, and refused if it hides a character. A provider's must come back as it was.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..errors import InputError
from ..text import Verbatim
from . import fields
from .fields import Reader, T

_KEY = "verbatim"
_PROSE = ("message", "caveats")


def stored(reader: Reader[T]) -> Reader[T]:
    """The reader for a document that only Berth writes, in which all text is taken as it is."""
    return lambda value, path: reader(_marked(value, lambda _: True), path)


def with_list(document: dict[str, Any]) -> dict[str, Any]:
    """A document that people may edit, with a list of those of its names that would not survive being typed."""
    odd = sorted(filter(_needs_listing, set(_texts(document))))
    return {**document, _KEY: odd} if odd else document


def as_listed(document: object, path: str) -> object:
    """The document without that list, and with the names on it exempt from the checks for typed ones."""
    if not isinstance(document, Mapping) or _KEY not in document:
        return document
    listed = document[_KEY] or []
    if not isinstance(listed, list) or not all(isinstance(text, str) for text in listed):
        raise fields.refuse(listed, f"{path}.{_KEY}", "a list of names")
    return _marked({key: value for key, value in document.items() if key != _KEY}, set(listed).__contains__)


def _marked(value: object, chosen: Callable[[str], bool]) -> object:
    if isinstance(value, Mapping):
        return {_marked(key, chosen): _marked(item, chosen) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_marked(item, chosen) for item in value]
    return Verbatim(value) if isinstance(value, str) and chosen(value) else value


def _texts(document: object) -> Iterator[str]:
    pending = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            pending += value
            pending += [item for key, item in value.items() if not (key in _PROSE and isinstance(item, str | list))]
        elif isinstance(value, list):
            pending += value


def _needs_listing(text: str) -> bool:
    try:
        return bool(text) and fields.name(text, "") != text
    except InputError:
        return True
