"""Trouble that a test can order: for requests, and for tasks."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field


class Gate:
    """Keeps a task running, with its locks taken, until `release` is called."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self.released = False

    def release(self) -> None:
        self.released = True


@dataclass(kw_only=True)
class _Counted:
    times: int | None
    skip: int = 0

    def fires(self) -> bool:
        if self.skip:
            self.skip -= 1
            return False
        if self.times is None:
            return True
        self.times -= 1
        return self.times >= 0


@dataclass
class RequestFault(_Counted):
    method: str
    path: str
    # None closes the connection.
    status: int | None = None
    text: str = ""
    after_effect: bool = False
    fn: Callable[[], object] | None = None

    def hits(self, method: str, path: str) -> bool:
        return method == self.method and re.search(self.path, path) is not None and self.fires()


@dataclass
class TaskFault(_Counted):
    type: str
    vmid: int | None
    log: str = ""
    after_effect: bool = False
    gate: Gate = field(default_factory=Gate)

    def hits(self, task_type: str, vmids: set[int]) -> bool:
        return task_type == self.type and (self.vmid is None or self.vmid in vmids) and self.fires()


class Faults:
    """`path` is a regular expression searched in the path, and `times=None` means always.

    A clone answers to the template's VMID and to the new one.
    """

    def __init__(self) -> None:
        self.answers: list[RequestFault] = []
        self.calls: list[RequestFault] = []
        self.failures: list[TaskFault] = []
        self.warnings: list[TaskFault] = []
        self.holds: list[TaskFault] = []

    def reply(
        self,
        method: str,
        path: str,
        status: int = 500,
        text: str = "internal error",
        times: int | None = 1,
        skip: int = 0,
        after_effect: bool = False,
    ) -> None:
        """Send this error instead of handling the request or, with `after_effect`, after handling it."""
        self.answers.append(RequestFault(method, path, status, text, after_effect, times=times, skip=skip))

    def drop(self, method: str, path: str, times: int | None = 1, skip: int = 0, after_effect: bool = False) -> None:
        """Close the connection with no reply."""
        self.answers.append(RequestFault(method, path, after_effect=after_effect, times=times, skip=skip))

    def call(self, method: str, path: str, fn: Callable[[], object], times: int | None = 1, skip: int = 0) -> None:
        """Run `fn` just before the request is handled, outside the cluster's lock."""
        self.calls.append(RequestFault(method, path, fn=fn, times=times, skip=skip))

    def fail_task(
        self,
        type: str,
        vmid: int | None = None,
        log: str = "got unexpected error",
        times: int | None = 1,
        skip: int = 0,
        after_effect: bool = False,
    ) -> None:
        """Fail the task midway or, with `after_effect`, once its work is done."""
        self.failures.append(TaskFault(type, vmid, log, after_effect, times=times, skip=skip))

    def warn_task(self, type: str, vmid: int | None = None, log: str = "check this", times: int | None = 1) -> None:
        """Let the task succeed with `WARNINGS: 1`."""
        self.warnings.append(TaskFault(type, vmid, log, times=times))

    def hold_task(self, type: str, vmid: int | None = None, times: int | None = 1, skip: int = 0) -> Gate:
        fault = TaskFault(type, vmid, times=times, skip=skip)
        self.holds.append(fault)
        return fault.gate

    def clear(self) -> None:
        """Withdraw every fault and release every gate."""
        for hold in self.holds:
            hold.gate.release()
        for faults in (self.answers, self.calls, self.failures, self.warnings, self.holds):
            faults.clear()
