"""Calls a module in a process of its own, which a test can send signals to."""

import gc
import multiprocessing
import multiprocessing.forkserver
import os
import threading
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from signal import SIG_DFL, SIGHUP, SIGINT, signal
from unittest.mock import patch

from ansible_collections.berth.placement.plugins.module_utils._execution import cancelling, lease, run
from ansible_collections.berth.placement.plugins.module_utils._frontend.voice import Voice
from ansible_collections.berth.placement.plugins.module_utils._providers.aws.provider import AwsProvider
from support.modules import call

PATIENCE = 180  # for what is sure to happen, on however busy a machine


@dataclass(frozen=True)
class Quirks:
    """How a worker differs from a real run."""

    leased: bool = True
    lifetime: float = lease.LIFETIME
    # The lifetime that it tells others. A short one spares them the wait, and cannot make a busy worker give up.
    stated_lifetime: float | None = None
    clock_offset: float = 0
    clock_rate: float = 1


class Worker:
    def __init__(self, module, options, quirks):
        self.result = None
        self.said = []
        self.knows_it_is_cancelled = False
        self.ended = False
        reader, writer = multiprocessing.Pipe(duplex=False)
        self._process = _forker().Process(target=_work, args=(writer, module, options, quirks), daemon=True)
        self._process.start()
        self.pid = self._process.pid
        writer.close()
        threading.Thread(target=self._listen, args=(reader,), daemon=True).start()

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

    def _listen(self, reader):
        with reader:
            try:
                while True:
                    setattr(self, *reader.recv())
            except EOFError:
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
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[1])):
        multiprocessing.forkserver.ensure_running()
    return context


def _work(pipe, module, options, quirks):
    turn, said = threading.Lock(), []

    def tell(attribute, value):
        with turn:
            pipe.send((attribute, value))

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
    run.Lease = _lease_with(quirks) if quirks.leased else _NoLease
    AwsProvider.traits = replace(AwsProvider.traits, lag=0.01)  # a wait that could only run out
    _set_clock(quirks.clock_offset, quirks.clock_rate)
    threading.Thread(target=watch, daemon=True).start()
    tell("result", call(module, **options))


class _NoLease:
    def __init__(self, *_, **__):
        pass

    def held(self, wait, say):
        return nullcontext()

    def check(self):
        pass


def _lease_with(quirks):
    def make(records, purpose, lagging):
        made = lease.Lease(records, purpose, quirks.lifetime, lagging)
        made._content["lifetime"] = quirks.stated_lifetime or quirks.lifetime
        return made

    return make


def _set_clock(offset, rate):
    def skewed(clock):
        start = clock()
        return lambda: start + offset + (clock() - start) * rate

    sleep = time.sleep
    time.time, time.monotonic, time.sleep = skewed(time.time), skewed(time.monotonic), lambda span: sleep(span / rate)
