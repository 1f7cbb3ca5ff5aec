"""One lease a site, so that two runs never plan against the same free room.

Leases are numbered records. To take one is to create the next number, which only one caller can do. The holder
keeps changing its record. A waiter breaks the lease only after it has itself watched the record stand still for
the whole lifetime, and the holder stops writing well before that. So no two clocks need agree.
"""

from __future__ import annotations

import os
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._engine.errors import BerthError
from .._providers.common import clock
from .._providers.common.waiting import pauses, sleep
from .._providers.interface import Records
from .cancelling import cancellable, check, check_write, uncancellable

LIFETIME = 60.0
_PREFIX = "lease-"
_RENEWALS_A_LIFETIME = 6
_TRUSTED_SHARE = 0.75
_KEPT_FOR_LATE_READERS = 3
_MOST_TURNS_COUNTED = 7


def leases_in(records: dict[str, dict[str, Any]]) -> dict[int, dict[str, Any]]:
    numbers = ((name.removeprefix(_PREFIX), content) for name, content in records.items() if name.startswith(_PREFIX))
    return {int(number): content for number, content in numbers if number.isdigit()}


def latest(records: Records) -> tuple[int, dict[str, Any]]:
    """The lease that counts. A site that never had one has a released lease 0."""
    leases = leases_in(records.list())
    return (max(leases), leases[max(leases)]) if leases else (0, {"released": True})


class Lease:
    def __init__(self, records: Records, purpose: str, lifetime: float = LIFETIME, lagging: bool = False) -> None:
        self._records = records
        # Whoever acts on a listing that lags must find the number taken, and not free again.
        self._kept = _KEPT_FOR_LATE_READERS if lagging else 0
        self._lifetime = lifetime
        self._content: dict[str, Any] = {
            "holder": f"{purpose} on {socket.gethostname()}, process {os.getpid()}",
            "token": secrets.token_hex(8),
            "lifetime": lifetime,
            "beat": 0,
            "released": False,
        }
        self._number = 0
        self._trusted_until = 0.0
        self._ended = threading.Event()

    @contextmanager
    def held(self, wait: float, say: Callable[[str], None]) -> Iterator[None]:
        with cancellable():
            self._acquire(wait, say)
            renewer = clock.in_background(self._keep_alive)
            try:
                yield
            finally:
                self._ended.set()
                renewer.join()  # for one request at most, which must not land after the release
                self._release(self._number)

    def check(self) -> None:
        """Called before each write."""
        if latest(self._records)[0] != self._number:
            raise BerthError("lease_lost", "another run has taken over the site's lease, so this one stopped writing")
        if clock.now() > self._trusted_until:
            raise BerthError("lease_lost", "the site's lease could not be renewed in time, so this run stopped writing")
        check_write()

    def _acquire(self, wait: float, say: Callable[[str], None]) -> None:
        watched: tuple[int, dict[str, Any]] = (0, {})
        since, first = 0.0, None
        rests = pauses(wait)
        while True:
            check()
            asked = clock.now()
            number, content = latest(self._records)
            if number != watched[0] and not content.get("released"):
                say(f"waiting for the lease, held by {content.get('holder')}")
            if (number, content) != watched:
                watched, since = (number, content), clock.now()
            free = content.get("released") or asked - since >= content.get("lifetime", LIFETIME)
            if free and self._take(number + 1):
                return
            if (pause := next(rests, None)) is None:
                break
            # There is no queue. Whoever has missed more turns looks more often, or newcomers would get them all.
            first = number if first is None else first
            sleep(pause / (1 + min(max(number - first, 0), _MOST_TURNS_COUNTED)))
        raise BerthError(
            "lease_busy",
            f"the site's lease is held by {watched[1].get('holder', 'another run')}, and {wait:g} s was not enough. "
            f"Try again, or raise `lease_wait`; a dead run's lease is broken after {LIFETIME:g} s of waiting",
        )

    @uncancellable()
    def _take(self, number: int) -> bool:
        started = clock.now()
        if not self._records.create(f"{_PREFIX}{number}", self._content):
            return False
        # A caller that stalled can create a number that was long since used and tidied away.
        try:
            leases = leases_in(self._records.list())
        except BerthError:
            self._release(number)
            raise
        won = max(leases, default=0) == number
        for spent in [one for one in leases if one < number - self._kept] if won else [number]:
            with suppress(BerthError):
                self._records.delete(f"{_PREFIX}{spent}")
        if won:
            self._number, self._trusted_until = number, started + self._lifetime * _TRUSTED_SHARE
        return won

    @uncancellable()
    def _release(self, number: int) -> None:
        # If this fails the lease runs out by itself, and the run's own outcome matters more.
        with suppress(BerthError):
            self._records.update(f"{_PREFIX}{number}", {**self._content, "released": True})

    @uncancellable()
    def _keep_alive(self) -> None:
        while not clock.wait(self._ended, self._lifetime / _RENEWALS_A_LIFETIME):
            started = clock.now()
            if started > self._trusted_until:
                return
            self._content["beat"] += 1
            with suppress(BerthError):
                self._records.update(f"{_PREFIX}{self._number}", self._content)
                # A renewal that lands late revives nothing: a waiter may have counted the lease out already.
                if clock.now() <= self._trusted_until:
                    self._trusted_until = started + self._lifetime * _TRUSTED_SHARE
