"""What a drain is asked to do. `goal.py` plans it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...model import NO_NAMES, Cordon, Fleet, Names, Vm
from ...model.request import Request


@dataclass(frozen=True)
class DrainSettings:
    hosts: Names
    cordon: Cordon
    allow: Names = NO_NAMES
    native_maintenance: bool = False  # the caller switches on the provider's own maintenance mode next
    specs: Sequence[Request] = ()  # of the VMs that may be rebuilt
    checks_readiness: bool = False  # the caller tests each replacement before the old VM goes
    make_room: bool = True
    effort: float = 1.0
    explains: bool = True  # its blockers say what would lift them, which takes further plans

    def to_clear(self, fleet: Fleet) -> list[Vm]:
        """The VMs on the hosts, but for those that a drain has already stopped there."""
        return [vm for vm in fleet.vms_on(self.hosts) if vm.running or vm.marks.stopped_for != vm.host]
