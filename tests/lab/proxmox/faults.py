"""Trouble that a test can order for tasks, on top of that for requests."""

from __future__ import annotations

from dataclasses import dataclass, field

from lab.faults import Counted, Gate, RequestFaults


@dataclass
class TaskFault(Counted):
    type: str
    vmid: int | None
    log: str = ""
    after_effect: bool = False
    gate: Gate = field(default_factory=Gate)

    def hits(self, task_type: str, vmids: set[int]) -> bool:
        return task_type == self.type and (self.vmid is None or self.vmid in vmids) and self.fires()


@dataclass
class ConfigFault(Counted):
    key: str
    text: str
    last: bool


@dataclass
class Lock:
    vmid: int
    name: str
    begins: float
    seconds: float
    ends: float | None = None  # once it is taken


class Faults(RequestFaults):
    """A clone answers to the template's VMID and to the new one. A held task keeps its locks."""

    def __init__(self) -> None:
        super().__init__()
        self.failures: list[TaskFault] = []
        self.warnings: list[TaskFault] = []
        self.holds: list[TaskFault] = []
        self.halts: list[ConfigFault] = []
        self.isolated: set[str] = set()
        self.locks: list[Lock] = []

    def isolate(self, node: str) -> None:
        """To those who ask it directly, this node is alone: it answers, has no quorum and reaches no other."""
        self.isolated.add(node)

    def halt_config_write(
        self, key: str, text: str = "write failed", times: int | None = 1, last: bool = False
    ) -> None:
        """Refuse a write to a VM's config at this key. Earlier keys stay pending: with `last`, all others."""
        self.halts.append(ConfigFault(key, text, last, times=times))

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
        super().clear()
        for faults in (self.failures, self.warnings, self.holds, self.halts, self.isolated):
            faults.clear()
