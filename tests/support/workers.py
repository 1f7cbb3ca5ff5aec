"""Calls a module in a process of its own, which a test can send signals to."""

import gc
import multiprocessing
import multiprocessing.forkserver
import os
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from signal import SIG_DFL, SIGCONT, SIGHUP, SIGINT, SIGSTOP, signal
from unittest.mock import patch

from ansible_collections.berth.placement.plugins.module_utils._execution import cancelling, run
from ansible_collections.berth.placement.plugins.module_utils._frontend.voice import Voice
from ansible_collections.berth.placement.plugins.module_utils._providers.common.clock import replaced_by
from lab import timing
from support.clocks import NAP, SkippingClock
from support.cores import on_every_core, on_one_core
from support.modules import call

PATIENCE = 180  # for what is sure to happen, on however busy a machine


@dataclass(frozen=True)
class Quirks:
    """How a worker differs from a real run."""

    leased: bool = True
    clock_offset: float = 0
    clock_rate: float = 1
    clock_stopped: bool = False


class Worker:
    """Its clock skips each pause for which `may_skip`, given its process ID, is true. The lab's skips it too."""

    def __init__(self, module, options, quirks, may_skip):
        self.result = None
        self.said = []
        self.knows_it_is_cancelled = False
        self.ended = False
        self._may_skip = may_skip
        self._missed = _forker().RawValue("d")
        ours, theirs = multiprocessing.Pipe()
        arguments = (theirs, module, options, quirks, self._missed)
        self._process = _forker().Process(target=_work, args=arguments, daemon=True)
        self._process.start()
        self.pid = self._process.pid
        self.stalled = False
        theirs.close()
        threading.Thread(target=self._listen, args=(ours,), daemon=True).start()

    @property
    def waits_for_the_lease(self):
        return any(line.startswith("waiting for the lease") for line in self.said)

    def send(self, number):
        os.kill(self.pid, number)

    def finish(self):
        """The code of the error that it ends with, or None."""
        until(lambda: self.ended)
        return self.result.get("error", {}).get("code")

    def kill(self):
        self._process.kill()
        until(lambda: self.ended)

    def stall(self):
        self.send(SIGSTOP)
        self.stalled = True

    def resume(self, after):
        """It finds that so many seconds have passed."""
        self._missed.value, self.stalled = after, False
        self.send(SIGCONT)

    def _listen(self, pipe):
        with pipe, suppress(EOFError, ConnectionError):
            while True:
                subject, value = pipe.recv()
                if subject == "pause":
                    timing.skip(value * (skips := self._may_skip(self.pid)))
                    pipe.send(skips)
                else:
                    setattr(self, subject, value)
        self.ended = True


def until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@cache
def _forker():
    """Workers are forked from a process that has the imports done, and unlike this one has no threads."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pytest", "support.warm"])
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])), on_every_core():
        multiprocessing.forkserver.ensure_running()
    return context


def _work(pipe, module, options, quirks, missed):
    turn, said = threading.Lock(), []

    def tell(attribute, value):
        with turn:
            pipe.send((attribute, value))

    def may_skip(seconds):
        with turn:
            pipe.send(("pause", seconds))
            return pipe.recv()

    def say(_voice, line):
        said.append(line)
        tell("said", list(said))

    def watch():
        while not cancelling.cancellation():
            time.sleep(0.05)
        tell("knows_it_is_cancelled", True)

    # Tests that run in the background or under nohup inherit these as ignored, and Berth leaves them so.
    for number in (SIGINT, SIGHUP):
        signal(number, SIG_DFL)
    gc.disable()
    Voice.say = say
    run.Lease = run.Lease if quirks.leased else _NoLease
    threading.Thread(target=watch, daemon=True).start()
    with replaced_by(_OwnClock(quirks, missed, may_skip)), on_one_core(os.getpid()):
        tell("result", call(module, **options))


class _OwnClock(SkippingClock):
    def __init__(self, quirks, missed, may_skip):
        super().__init__()
        self._quirks, self._missed, self._may_skip = quirks, missed, may_skip

    def now(self):
        return super().now() + self._quirks.clock_offset + self._missed.value * self._quirks.clock_rate

    def wall(self):
        return super().wall() + self._quirks.clock_offset

    def _lets_pass(self, seconds):
        if not self._quirks.clock_stopped and self._may_skip(seconds / self._quirks.clock_rate):
            return True
        time.sleep(min(seconds, NAP))
        return False


class _NoLease:
    def __init__(self, *_, **__):
        pass

    def held(self, wait, say):
        return nullcontext()

    def check(self):
        pass
