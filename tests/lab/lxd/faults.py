"""Trouble that a test can order for the simulator's operations, on top of that for requests."""

from __future__ import annotations

from dataclasses import dataclass, field

from lab.faults import Counted, Gate, RequestFaults

# A move is `copy`. In 5.0.2 `delete-original` and `rename-twin` follow, so trouble there shows or leaves the twin.
STAGES = ("create", "start", "stop", "update", "rename", "delete", "copy", "delete-original", "rename-twin")


@dataclass
class StageFault(Counted):
    stage: str
    name: str | None
    message: str = ""
    gate: Gate = field(default_factory=Gate)

    def __post_init__(self) -> None:
        if self.stage not in STAGES:
            raise ValueError(f"no stage is called {self.stage}")

    def hits(self, stage: str, name: str) -> bool:
        return stage == self.stage and self.name in {None, name} and self.fires()


class Faults(RequestFaults):
    """A request's pattern is searched in its path and query, such as `/1.0/instances/web?target=m2`."""

    def __init__(self) -> None:
        super().__init__()
        self._failures: list[StageFault] = []
        self._holds: list[StageFault] = []

    def fail_stage(
        self, stage: str, name: str | None = None, message: str = "no space left on device", times: int | None = 1
    ) -> None:
        """The operation fails just before that stage takes effect on the instance."""
        self._failures.append(StageFault(stage, name, message, times=times))

    def hold_stage(self, stage: str, name: str | None = None, times: int | None = 1) -> Gate:
        """The operation keeps running, just before that stage, until the gate is released."""
        self._holds.append(StageFault(stage, name, times=times))
        return self._holds[-1].gate

    def take_failure(self, stage: str, name: str) -> str | None:
        return next((fault.message for fault in self._failures if fault.hits(stage, name)), None)

    def take_hold(self, stage: str, name: str) -> Gate | None:
        gate = next((fault.gate for fault in self._holds if fault.hits(stage, name)), None)
        if gate:
            gate.reached.set()
        return gate

    def clear(self) -> None:
        """Withdraw every fault and release every gate."""
        super().clear()
        for hold in self._holds:
            hold.gate.release()
        self._failures.clear()
        self._holds.clear()
