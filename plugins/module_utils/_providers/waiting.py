"""Polling with a deadline."""

from __future__ import annotations

import time
from collections.abc import Iterator

from .._engine.errors import BerthError

_FIRST_PAUSE = 0.02
_GROWTH = 1.4
_LONGEST_PAUSE = 2.0


def ticks(seconds: float, longest_pause: float = _LONGEST_PAUSE) -> Iterator[float]:
    """Yields the time spent, at once and then ever more slowly, until the time is up."""
    started, pause = time.monotonic(), _FIRST_PAUSE
    while True:
        spent = time.monotonic() - started
        yield spent
        if spent >= seconds:
            return
        time.sleep(max(min(pause, started + seconds - time.monotonic()), 0))
        pause = min(pause * _GROWTH, longest_pause)


def pauses(seconds: float) -> Iterator[float]:
    """The same pauses, for a caller that does its own sleeping."""
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
    while time.monotonic() < deadline:
        yield pause
        pause = min(pause * _GROWTH, _LONGEST_PAUSE)


def timed_out(seconds: float, what: str) -> BerthError:
    return BerthError("timeout", f"gave up after {seconds:g} s of waiting for {what}, which may yet happen")
