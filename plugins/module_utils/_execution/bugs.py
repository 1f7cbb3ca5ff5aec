"""What a user is told of an exception that nothing expected."""

from __future__ import annotations

import traceback
from pathlib import Path

from .._engine.errors import BerthError

_FRAMES_SHOWN = 4


def unforeseen(error: Exception) -> BerthError:
    """Says where, and leaves out the exception's own text, which may quote anything."""
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES_SHOWN:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return BerthError(
        "internal_error",
        f"Berth met an unforeseen {type(error).__name__} at {places}. This is a bug; please report it. "
        "Run again with `--check` to see what is left to do",
    )
