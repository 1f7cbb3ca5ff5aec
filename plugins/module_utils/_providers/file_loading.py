"""Turns a YAML or JSON file into plain values, within the limits."""

from __future__ import annotations

import json
import stat
from pathlib import Path

from .._engine.errors import InputError
from .._engine.formats import limits
from .._engine.formats.json_text import NotJsonError, read_json
from .._engine.speed import without_collection
from .file_yaml import read_yaml


@without_collection()
def load(path: Path, option: str) -> object:
    where = f"{option}: '{path}'"
    text = _decoded(_content(path, option), where)
    try:
        # JSON first: it is many times faster, and YAML refuses the tabs that JSON permits.
        document = read_json(text, where)
    except NotJsonError:
        document = read_yaml(text, where) if text.strip() else None
    if document is None:
        raise InputError(f"{where} is empty")
    if isinstance(document, str):  # not echoed, since the wrong file may be a key
        raise InputError(f"{where} holds plain text; expected a dictionary")
    return document


def _content(path: Path, option: str) -> bytes:
    try:
        # Before opening it: a pipe would wait for its writer, and a device may never end.
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{option}: '{path}' is a folder, a pipe or a device; expected a regular file")
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{option}: cannot read '{path}': {getattr(error, 'strerror', error)}") from None
    if len(content) > limits.FILE_BYTES:
        raise InputError(f"{option}: '{path}' is larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    return content


def _decoded(content: bytes, where: str) -> str:
    """YAML tells UTF-8, UTF-16 and UTF-32 apart just as JSON does. Any other encoding would be a guess."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where} is not UTF-8 or UTF-16 text (see line {line}); save it as UTF-8") from None
