"""`policy.keep_failover` for VMs that exist: no move or resize that is made by choice may strand a VM."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..fit.ledger import Ledger
from ..model import Fleet, Host, Obstacle, Vm
from ..model.policy import Policy
from ..steps import Step, Terms, VmStep
from .failover import Failover, needs_failover
from .keep_failover import lost_anyway

_MOST_NAMED = 5


def after_steps(terms: Terms, steps: Iterable[Step], so_far: Mapping[str, Vm] | None = None) -> list[Vm]:
    """The existing VMs that these steps change, as the steps leave them. `so_far` has the VMs before the steps."""
    changed: dict[str, Vm] = {}
    for step in steps:
        if isinstance(step, VmStep) and step.vm_id:
            before = changed.get(step.vm_id) or (so_far or terms.fleet.vms)[step.vm_id]
            changed[step.vm_id] = step.vm_after(terms, before)
    return list(changed.values())


class FailoverWatch:
    """Judges changes to a fleet one after another. A change is the VMs that it touches, as it leaves them.

    A VM that has nowhere to fail over to at the start blocks nothing, unless it would bring that risk to another host.
    """

    def __init__(self, fleet: Fleet, policy: Policy) -> None:
        used = {vm.host for vm in fleet.vms.values()}
        # A planned host that no VM goes to is never added, and so can absorb no loss.
        hosts = {name: host for name, host in fleet.hosts.items() if not host.planned or name in used}
        self._ledger = Ledger(replace(fleet, hosts=hosts), policy)
        self._lost = lost_anyway(self._ledger)
        self._at_risk = {fleet.vms[id].host for id in self._lost}
        self._vms = dict(fleet.vms)
        self._guests: dict[str, dict[str, Vm]] = defaultdict(dict)
        for vm in fleet.vms.values():
            self._guests[vm.host][vm.id] = vm
        self._failover = self._counted()
        self._weakest: list[str] = []  # the host that the last objection named, which the next is likely to name

    def objection(self, vms: Sequence[Vm], hosts: Iterable[Host] = ()) -> Obstacle | None:
        """Why this change may not be made. `hosts` has any that are to be added for it."""
        ledger, failover, before = self._ledger.copy(), self._failover, [self._vms[vm.id] for vm in vms]
        self.accept(vms, hosts)
        names = dict.fromkeys([*self._weakest, *(vm.host for vm in vms), *self._ledger.fleet.hosts])
        lost = next((name for name in names if not self._failover.absorbs(name)), None)
        stranded = self._failover.stranded(lost)[:_MOST_NAMED] if lost else []
        self._ledger.become(ledger)
        self._failover = failover
        self._seat(before)
        if lost is None:
            return None
        self._weakest = [lost]
        left = ", ".join(stranded)
        return Obstacle("failover", f"the loss of {lost} would leave {left} without a host (`policy.keep_failover`)")

    def accept(self, vms: Sequence[Vm], hosts: Iterable[Host] = ()) -> None:
        ledger, used = self._ledger, {vm.host for vm in vms}
        added = {host.name: host for host in hosts if host.name in used and host.name not in ledger.fleet.hosts}
        for host in added.values():
            ledger.open(host)
        ledger.take_in(added.values())
        if added:
            self._failover = self._counted()
            for name in list(self._guests):
                self._reseat(name)
        for vm in vms:
            ledger.change(self._vms[vm.id], vm)
        self._seat(vms)

    def _counted(self) -> Failover:
        """It is told of every VM, so that it knows all the storages that a later change may ask about."""
        return Failover(self._ledger, (), [(vm,) for vm in self._vms.values()], self._lost)

    def _seat(self, vms: Sequence[Vm]) -> None:
        touched = set()
        for vm in vms:
            old = self._vms[vm.id]
            del self._guests[old.host][vm.id]
            self._guests[vm.host][vm.id] = self._vms[vm.id] = vm
            touched |= {old.host, vm.host}
        for name in sorted(touched & self._ledger.fleet.hosts.keys()):
            self._reseat(name)

    def _reseat(self, name: str) -> None:
        if host := (fleet := self._ledger.fleet).hosts.get(name):
            vms = (vm for vm in self._guests[name].values() if not (vm.id in self._lost and name in self._at_risk))
            self._failover.reseat(host, (vm for vm in vms if needs_failover(fleet, vm)))
