"""What the providers that speak HTTP through requests have in common."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, TypeVar

from ..._engine.errors import BerthError
from . import clock
from .waiting import sleep

with suppress(ImportError):  # each provider names the libraries that it misses
    from urllib3.exceptions import ConnectTimeoutError

if TYPE_CHECKING:
    import requests

T = TypeVar("T")

_FIRST_PAUSE = 0.05
_GROWTH = 2.5
_LONGEST_PAUSE = 5.0


def open_session() -> requests.Session:
    """It follows no redirect, and a request's `timeout` also ends a reply that trickles."""
    from .http_session import Session  # needs requests

    return Session()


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


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks to be left alone. It may give a number, or a date by its own clock."""
    text = headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    then, now = parsedate_tz(text), parsedate_tz(headers.get("Date", ""))
    with suppress(ValueError, OverflowError):
        return max(mktime_tz(then) - (mktime_tz(now) if now else clock.wall()), 0) if then else None
    return None


def certificate_fault(error: Exception) -> str | None:
    if "CERTIFICATE_VERIFY_FAILED" not in str(error):
        return None
    return "".join(re.split(r"verify failed: | \(_ssl", str(error))[1:2]) or "no reason given"


def cannot_connect(error: Exception) -> str | None:
    """The cause, if the request was certainly never sent."""
    cause = getattr(error.args[0], "reason", None) if error.args else None
    # This class also stands for a refused connection and an unknown name.
    return str(cause).rpartition(": ")[2] if isinstance(cause, ConnectTimeoutError) else None
