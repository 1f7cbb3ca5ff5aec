"""Stops a run that is sent a signal, or whose controller is gone.

Nothing is raised from the handler, which could strike between a write and its record. The run looks before each step,
each write and each pause instead, and so leaves what a rerun can finish, and a lease that is released.
"""

from __future__ import annotations

import select
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from .._engine.errors import BerthError
from .._providers.common.waiting import interrupted_by

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_STDOUT = 1


class _Watch:
    def __init__(self) -> None:
        self.on = False
        self.cause: str | None = None

    def note(self, number: int, _frame: object) -> None:
        self.cause = self.cause or f"by {signal.Signals(number).name}"

    def end(self) -> None:
        self.on, self.cause = False, None


_watch = _Watch()
# These are about the work of one thread.
_uncancellable = ContextVar("uncancellable", default=False)
_spared_once_it_writes = ContextVar("spared_once_it_writes", default=False)


@contextmanager
def cancellable() -> Iterator[None]:
    """Only the main thread can take signals. One that is ignored, as under nohup, stays so."""
    with ExitStack() as undo:
        if not _watch.on and threading.current_thread() is threading.main_thread():
            _watch.on = True
            undo.callback(_watch.end)
            undo.enter_context(interrupted_by(check))
            for number in _SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    undo.callback(signal.signal, number, signal.signal(number, _watch.note))
        yield


def cancellation() -> BerthError | None:
    if _watch.on and not _watch.cause and _nobody_listens():
        _watch.cause = "because its controller is gone"
    return BerthError("cancelled", f"the run was cancelled {_watch.cause}") if _watch.cause else None


def _nobody_listens() -> bool:
    """Ansible reads a module's result from a pipe, which breaks when the process that started the module ends."""
    pipe = select.poll()
    pipe.register(_STDOUT, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in pipe.poll(0))


def check() -> None:
    if not _uncancellable.get() and (error := cancellation()):
        raise error


def check_write() -> None:
    check()
    if _spared_once_it_writes.get():
        _uncancellable.set(True)


def see_step_through() -> None:
    """From its next write on, the step that calls this is not cancelled: it could leave a VM stopped."""
    _spared_once_it_writes.set(True)


@contextmanager
def uncancellable() -> Iterator[None]:
    """For work that a cancelled run must still do."""
    before = _uncancellable.set(True)
    try:
        yield
    finally:
        _uncancellable.reset(before)
