"""Sends a request again after a failure that may pass."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import TypeVar

from ..._engine.errors import BerthError
from . import clock
from .waiting import sleep

T = TypeVar("T")

_FIRST_PAUSE = 0.05
_GROWTH = 2.5
_LONGEST_PAUSE = 5.0


def retrying(attempt: Callable[[], T], passing: Callable[[BerthError], bool], seconds: float) -> T:
    """Repeats `attempt` after each `passing` failure, ever more slowly, until `seconds` after the first.

    A failure with a `retry_after` is given that long. If the time does not allow it, the failure stands.
    """
    deadline, pause = None, _FIRST_PAUSE
    while True:
        try:
            return attempt()
        except BerthError as error:
            deadline = deadline or clock.now() + seconds
            left, asked = deadline - clock.now(), getattr(error, "retry_after", None) or 0
            if not passing(error) or asked >= left:
                raise
        # Runs that were turned away together should not come back together.
        sleep(max(asked, min(pause * random.uniform(0.75, 1), left)))
        pause = min(pause * _GROWTH, _LONGEST_PAUSE)
