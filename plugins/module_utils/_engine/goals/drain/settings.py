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
    for_reboot: bool = False  # the caller takes the hosts down next
    effort: float = 1.0
    explains: bool = True  # its blockers say what would lift them, which takes further plans

    def to_clear(self, fleet: Fleet) -> list[Vm]:
        """The VMs on the hosts, but for those that a drain has already stopped there."""
        vms = fleet.vms_on(self.hosts)
        return [vm for vm in vms if vm.running or vm.marks.stopped_for != vm.host or self._given_up_on(fleet, vm)]

    def _given_up_on(self, fleet: Fleet, vm: Vm) -> bool:
        """Its host has not come back, and the task would have it rebuilt rather than left stopped."""
        wanted = (self.allow | vm.rules.allow) & {"replace", "shutdown"} == {"replace"}
        return wanted and not fleet.hosts[vm.host].online and any(spec.name == vm.name for spec in self.specs)
