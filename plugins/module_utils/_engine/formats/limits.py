"""How much input is taken. Each limit is far above real use, and docs/input.md states them."""

from __future__ import annotations

from ..errors import InputError

FILE_BYTES = 64 * 1024 * 1024
DEPTH = 32
YAML_VALUES = 5_000_000  # an alias counts as all that it stands for
HOSTS = 20_000
VMS = 100_000
ITEMS = 500_000  # of any other list or dictionary, a plan's steps included
TAGS = 1_000
NAME_LENGTH = 1_024


def require(count: int, most: int, what: str, path: str) -> None:
    if count > most:
        raise InputError(f"{path}: {count:,} {what} are more than the limit of {most:,}")
