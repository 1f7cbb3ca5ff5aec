"""The time that the simulators go by: the machine's own, and whatever a test's clock has skipped."""

import time

_skipped = [0.0]


def now() -> float:
    return time.monotonic() + _skipped[0]


def wall() -> float:
    return time.time() + _skipped[0]


def skip(seconds: float) -> None:
    _skipped[0] += seconds
