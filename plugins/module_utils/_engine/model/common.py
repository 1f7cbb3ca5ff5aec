"""What the other parts of the model share."""

from __future__ import annotations

from dataclasses import dataclass

Names = frozenset[str]
NO_NAMES: Names = frozenset()


@dataclass(frozen=True)
class Obstacle:
    """A provider's reason why something cannot be done."""

    reason: str
    message: str
