"""The one clock behind every wait, retry pause and deadline, so that a test can replace them all at once.

Only the bound on reading one reply is apart from it: like the socket's own timeout, that is real time.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LONGEST_NAP = 0.2


class Clock:
    """The machine's own time."""

    def now(self) -> float:
        return time.monotonic()

    def wall(self) -> float:
        return time.time()

    def sleep(self, seconds: float, check: Callable[[], None]) -> None:
        while seconds > 0:
            time.sleep(min(seconds, _LONGEST_NAP))
            seconds -= _LONGEST_NAP
            check()

    def wait(self, event: threading.Event, seconds: float) -> bool:
        return event.wait(seconds)

    def in_background(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        return thread


_clocks = [Clock()]


@contextmanager
def replaced_by(clock: Clock) -> Iterator[None]:
    """Every thread of this process goes by `clock` meanwhile."""
    _clocks.append(clock)
    try:
        yield
    finally:
        _clocks.remove(clock)


def now() -> float:
    """Seconds that never go back. Only the difference between two readings has a meaning."""
    return _clocks[-1].now()


def wall() -> float:
    """Seconds since 1970, to compare with a time from elsewhere."""
    return _clocks[-1].wall()


def sleep(seconds: float, check: Callable[[], None] = lambda: None) -> None:
    """Pauses, and calls `check` several times a second, which raises to end the pause."""
    _clocks[-1].sleep(seconds, check)


def in_background(work: Callable[[], None]) -> threading.Thread:
    """Starts work that goes on beside a run, such as renewing a lease. Between its rounds it calls `wait`."""
    return _clocks[-1].in_background(work)


def wait(event: threading.Event, seconds: float) -> bool:
    """Whether another thread sets the event within this time."""
    return _clocks[-1].wait(event, seconds)
