"""Polling with a deadline."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..._engine.errors import BerthError
from . import clock

_FIRST_PAUSE = 0.02
_GROWTH = 1.4
_LONGEST_PAUSE = 2.0

_interruptions: list[Callable[[], None]] = []


@contextmanager
def interrupted_by(check: Callable[[], None]) -> Iterator[None]:
    """Every wait of this process calls `check` as it pauses, which raises to end it."""
    _interruptions.append(check)
    try:
        yield
    finally:
        _interruptions.remove(check)


def pauses(seconds: float, longest_pause: float = _LONGEST_PAUSE, first_pause: float = _FIRST_PAUSE) -> Iterator[float]:
    """Ever longer pauses until the time is up, for a caller that does its own sleeping."""
    deadline, pause = clock.now() + seconds, first_pause
    while (left := deadline - clock.now()) > 0:
        _check()
        yield min(pause, left)
        pause = min(pause * _GROWTH, longest_pause)


def ticks(seconds: float, longest_pause: float = _LONGEST_PAUSE, first_pause: float = _FIRST_PAUSE) -> Iterator[float]:
    """Yields the time spent, at once and then after each pause. The last is at or past `seconds`."""
    started, rests = clock.now(), pauses(seconds, longest_pause, first_pause)
    while (spent := clock.now() - started) < seconds:
        yield spent
        sleep(min(next(rests, 0), started + seconds - clock.now()))
    yield spent


class Streak:
    """How long something has held at every look. A look can be slow, so only the time between two is certain."""

    def __init__(self) -> None:
        self._since: float | None = None

    def extend(self, asked_at: float) -> float:
        """A look that began at `asked_at`, by `clock.now`, has just seen it hold."""
        if self._since is None:
            self._since = clock.now()
        return max(0.0, asked_at - self._since)

    def end(self) -> None:
        self._since = None


def sleep(seconds: float) -> None:
    """Pauses, unless the run is interrupted meanwhile."""
    clock.sleep(seconds, _check)


def _check() -> None:
    for check in tuple(_interruptions):
        check()


def timed_out(seconds: float, what: str) -> BerthError:
    return BerthError("timeout", f"gave up after {seconds:g} s of waiting for {what}, which may yet happen")
