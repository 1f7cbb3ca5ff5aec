"""Trouble that a test can order for machines and hypervisors, on top of that for requests."""

from __future__ import annotations

from dataclasses import dataclass, field

from lab.faults import Counted, Gate, RequestFaults

STAGES = ("commissioning", "testing", "deploying", "releasing")


@dataclass
class MachineFault(Counted):
    step: str
    hostname: str | None
    message: str = ""
    gate: Gate = field(default_factory=Gate)

    def hits(self, step: str, hostname: str) -> bool:
        return step == self.step and self.hostname in {None, hostname} and self.fires()


class Faults(RequestFaults):
    """A request's pattern is searched in `machines/ID/?op=deploy`, however the client spelled the operation."""

    def __init__(self) -> None:
        super().__init__()
        self._failures: list[MachineFault] = []
        self._holds: list[MachineFault] = []

    def fail_stage(
        self, stage: str, hostname: str | None = None, message: str = "a script failed", times: int | None = 1
    ) -> None:
        if stage not in STAGES:
            raise ValueError(f"no stage is called {stage}")
        self._failures.append(MachineFault(stage, hostname, message, times=times))

    def hold_stage(self, stage: str, hostname: str | None = None, times: int | None = 1) -> Gate:
        """Besides the stages: `power`, and `composing`, which holds the request once its checks have passed."""
        if stage not in (*STAGES, "power", "composing"):
            raise ValueError(f"no stage is called {stage}")
        self._holds.append(MachineFault(stage, hostname, times=times))
        return self._holds[-1].gate

    def compose_timeout(self, hostname: str | None = None, times: int | None = 1) -> None:
        """The hypervisor creates the VM, but MAAS gives up waiting and keeps no record."""
        self._failures.append(MachineFault("composing", hostname, times=times))

    def fail_destroy(self, hostname: str | None = None, times: int | None = 1) -> None:
        """The hypervisor keeps the VM, but MAAS drops the record and reports success."""
        self._failures.append(MachineFault("destroying", hostname, times=times))

    def fail_power(self, hostname: str | None = None, times: int | None = 1) -> None:
        """Until 3.4 the call succeeds, and nothing on record shows the failure. Later the call itself fails."""
        self._failures.append(MachineFault("power", hostname, times=times))

    def cut_off(self, host: str | None = None, times: int | None = None) -> None:
        """MAAS cannot reach the VM host's hypervisor, for that many composes, deletions, power changes and queries."""
        self._failures.append(MachineFault("connecting", host, times=times))

    def conflict(self, hostname: str | None = None, times: int | None = 1) -> None:
        """Somebody else's write collides with a compose, which MAAS then runs again from its start."""
        self._failures.append(MachineFault("committing", hostname, times=times))

    def take_failure(self, step: str, hostname: str) -> MachineFault | None:
        return next((fault for fault in self._failures if fault.hits(step, hostname)), None)

    def take_hold(self, step: str, hostname: str) -> Gate | None:
        gate = next((fault.gate for fault in self._holds if fault.hits(step, hostname)), None)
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
