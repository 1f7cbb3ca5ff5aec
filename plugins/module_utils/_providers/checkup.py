"""What a provider may also tell a new user: whether its login, version and images are fit for Berth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable


@dataclass(frozen=True)
class Finding:
    topic: str
    state: Literal["ok", "warning", "unknown", "failed"]  # only `failed` stands in the way of every job
    message: str


@runtime_checkable
class HasSiteCheck(Protocol):
    def examine(self) -> Iterator[Finding]:
        """It follows a `read`, and only reads."""
