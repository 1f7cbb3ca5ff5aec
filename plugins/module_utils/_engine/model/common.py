"""What the other parts of the model share."""

from __future__ import annotations

Names = frozenset[str]
NO_NAMES: Names = frozenset()
