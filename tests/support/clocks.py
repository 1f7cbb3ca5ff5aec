"""The clock of the fixture `clock`, which takes the waiting and the machine's speed out of a test."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from ansible_collections.berth.placement.plugins.module_utils._providers.common.clock import Clock
from lab import timing

# Real seconds. They decide how soon a thread looks again, and never what it finds.
_GLANCE = 0.005
NAP = 0.1


class SkippingClock(Clock):
    """Time passes only by sleeping, and at once. The lab skips it too, so it is never behind.

    No deadline runs out on a slow machine, and a wait of an hour costs only its requests. A run that waits for another
    thread would use up its patience while that one worked, so such a test uses `at_once` or `stopped`.
    """

    def __init__(self):
        self.pauses = []
        self._now = 1.0
        self._skipping = threading.RLock()
        self._changed = threading.Condition()
        self._due = {}  # when each background thread is to wake
        self._endings = {}  # the event that ends each one's work
        self._runs = []  # those of `at_once` that have not ended
        self._asleep = set()
        self._stopped = False

    def now(self):
        return self._now

    def wall(self):
        return time.time() + self._now - 1

    def sleep(self, seconds, check):
        """The shortest pause takes some time, or a wait that is a rounding error from its end would never get there."""
        if ending := self._endings.get(threading.current_thread()):
            due = self._now + seconds
            self.wait(ending, seconds)
            self._move_to(due)  # a run that has ended the work makes no more pauses, and waits for this thread
            return
        if self._lets_pass(seconds):
            self.pauses += [seconds] * (seconds > 0)
            self.skip(max(seconds, math.ulp(self._now)))
        check()

    def in_background(self, work):
        """It returns once the work waits, so that no pause can skip its first round."""
        thread = super().in_background(work)
        with self._changed:
            while thread.is_alive() and thread not in self._due:
                self._changed.wait(_GLANCE)
        return thread

    def wait(self, event, seconds):
        thread = threading.current_thread()
        with self._changed:
            self._endings[thread], self._due[thread] = event, self._now + seconds
            self._changed.notify_all()
        while self._now < self._due[thread] and not event.wait(_GLANCE):
            pass
        return event.is_set()

    def skip(self, seconds):
        """Background work that falls due meanwhile is done at its time, so a lease is renewed as it would be.

        A hook of the lab must not skip that far, since the lab cannot answer until the hook returns.
        """
        end = self._now + seconds
        with self._skipping:
            while due := [(when, thread) for thread, when in self._due.copy().items() if when <= end]:
                when, thread = min(due, key=lambda one: one[0])
                self._move_to(when)
                with self._changed:
                    while thread.is_alive() and self._due[thread] == when:
                        self._changed.wait(_GLANCE)
                if not thread.is_alive():
                    del self._due[thread]
            self._move_to(end)

    def at_once(self, run, cases):
        """The results of `run` for each case, in a thread each. Time passes only while all of them pause."""

        def one(case):
            try:
                return run(case)
            finally:
                self._runs.pop()

        self._runs = list(cases := list(cases))
        with ThreadPoolExecutor(len(cases)) as threads:
            return list(threads.map(one, cases))

    @contextmanager
    def stopped(self):
        """No deadline comes nearer meanwhile. The lab's own work goes on."""
        self._stopped = True
        try:
            yield
        finally:
            self._stopped = False

    def _lets_pass(self, seconds):
        """If the time is not to pass, the pause is a nap, after which the run looks again."""
        with self._changed:
            self._asleep.add(threading.current_thread())
            if len(self._asleep) >= len(self._runs) and not self._stopped:
                self._asleep.clear()
                self._changed.notify_all()
                return True
            self._changed.wait(min(seconds, NAP))
            self._asleep.discard(threading.current_thread())
            return False

    def _move_to(self, moment):
        if moment > self._now:
            timing.skip(moment - self._now)
            self._now = moment
