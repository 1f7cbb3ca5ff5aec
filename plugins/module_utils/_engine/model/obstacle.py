"""A reason why something cannot be done, and what follows from it.

A fleet file stores only an obstacle's reason and message, so what each reason means is stated here, once. Planners ask
for the meaning, and never for the reason.
"""

from __future__ import annotations

from dataclasses import dataclass

_CIRCUMSTANTIAL = frozenset(
    {"ha_restricted", "ha_state", "ha_failback", "ha_disarmed", "ha_balancer", "unverified", "paused", "cannot_start"}
)
_HOLDING = frozenset({"locked", "migrating", "busy", "hibernated"})


@dataclass(frozen=True)
class Obstacle:
    reason: str
    message: str

    @property
    def circumstantial(self) -> bool:
        """It is a setting, a passing state or a blind spot, and no lack of the means to move."""
        return self.reason in _CIRCUMSTANTIAL

    @property
    def holds_the_vm(self) -> bool:
        """The platform refuses every operation on the VM, and not only a move."""
        return self.reason in _HOLDING

    @property
    def is_a_move(self) -> bool:
        """The VM is on its way to another host."""
        return self.reason == "migrating"

    @property
    def as_good_as_stopped(self) -> bool:
        """The VM's state is on disk, so it loses nothing when its host goes down."""
        return self.reason == "hibernated"

    @property
    def defeats_native_maintenance(self) -> bool:
        """The platform's own maintenance mode would not keep the host empty."""
        return self.reason == "ha_disarmed"
