"""The clock of the fixture `clock`, which takes the waiting and the machine's speed out of a test."""

import threading
import time

from ansible_collections.berth.placement.plugins.module_utils._providers.common.clock import Clock
from lab import timing

_GLANCE = 0.002
_IDLE = 2.0


class SkippingClock(Clock):
    """Time passes only by sleeping, and at once. The lab skips it too, so it is never behind.

    No deadline runs out on a slow machine, and a wait of an hour costs only its requests. It suits one run at a time:
    a run that waited for another would use up its patience while that one worked.
    """

    def __init__(self):
        self.pauses = []
        self._now = 1.0
        self._skipping = threading.RLock()
        self._due = {}  # when each thread in `wait` is to wake

    def now(self):
        return self._now

    def wall(self):
        return time.time() + self._now - 1

    def sleep(self, seconds, check):
        if threading.current_thread() in self._due:
            self._sleep_in_background(seconds)
        elif seconds > 0:
            self.pauses.append(seconds)
            self.skip(seconds)
            check()

    def skip(self, seconds):
        """Background work that falls due meanwhile is done at its time, so a lease is renewed as it would be.

        A hook of the lab must not skip that far, since the lab cannot answer until the hook returns.
        """
        end = self._now + seconds
        with self._skipping:
            while due := [(when, thread) for thread, when in self._due.copy().items() if when <= end]:
                when, thread = min(due, key=lambda one: one[0])
                self._move_to(when)
                while thread.is_alive() and self._due.get(thread) == when:
                    time.sleep(_GLANCE)
                if not thread.is_alive():
                    del self._due[thread]
            self._move_to(end)

    def wait(self, event, seconds):
        due = self._due[threading.current_thread()] = self._now + seconds
        while self._now < due and not event.wait(_GLANCE):
            pass
        return event.is_set()

    def _sleep_in_background(self, seconds):
        """It waits for the run's own pauses, unless the run has none left and is waiting for it in turn."""
        due = self._due[threading.current_thread()] = self._now + seconds
        seen, since = self._now, time.monotonic()
        while self._now < due and time.monotonic() - since < _IDLE:
            time.sleep(_GLANCE)
            if self._now != seen:
                seen, since = self._now, time.monotonic()
        self._move_to(due)

    def _move_to(self, moment):
        if moment > self._now:
            timing.skip(moment - self._now)
            self._now = moment
