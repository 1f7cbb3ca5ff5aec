"""Variables as the roles get them. A survey, or `-e key=value`, can give only text."""

from __future__ import annotations

from typing import Any

from ..module_utils._engine.text import Unquoted


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def from_text(value: object, name: str, default: object = None) -> object:
    """Text that holds neither a list nor a dictionary stays as it is, since it may be names with commas between."""
    found = _parsed(str(value), name) if isinstance(value, str) and value.strip() else value
    if is_blank(found):
        return {} if default is None else default
    return found if isinstance(found, list | dict) else value


def _parsed(text: str, name: str) -> object:
    # Ansible compiles whatever a plugin imports on every run, and most runs have no text to read.
    from ..module_utils._engine.formats.json_text import NotJsonError, read_json
    from ..module_utils._providers.common.yaml_loader import read_yaml

    try:
        return _plain(read_json(text, name))
    except NotJsonError:
        return _plain(read_yaml(text.encode(), name))


def _plain(value: Any) -> Any:
    """Ansible cannot carry an `Unquoted`. A word that is not written as its number is, such as 010, stays text."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, Unquoted):
        return value.meant if str(value.meant).lower() == value.lower() else str(value)
    return value


def lines(text: Any) -> list[str]:
    """The lines that are not blank, of text or of lists of text."""
    if isinstance(text, str):
        return [line for line in text.splitlines() if line.strip()]
    return [line for part in text or () for line in lines(part)]


def without(marker: str, value: Any) -> Any:
    """The value without the keys, at any depth, that hold `marker`."""
    if isinstance(value, dict):
        return {key: without(marker, item) for key, item in value.items() if item != marker}
    return [without(marker, item) for item in value] if isinstance(value, list) else value
