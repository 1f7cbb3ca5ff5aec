"""Forgets hosts that have left the site, so that nothing of theirs binds a later host of the same name."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..analysis.unmatched import slip_of
from ..formats.fields import Faults
from ..model import Fleet, Marks, Names, Vm
from ..model.policy import Policy
from ..plan.draft import Draft
from ..plan.ordering import ordered
from ..steps import ForgetHost
from ..steps.tag import homeless
from .scope import Scope
from .update_marks import with_marks_updated


@dataclass(frozen=True)
class Forget:
    hosts: Names

    @property
    def scope(self) -> Scope:
        return Scope(hosts=self.hosts, gentle=True, untied=True)

    def covers(self, vm: Vm) -> bool:
        return not self.hosts.isdisjoint((vm.marks.home, vm.marks.stopped_for))

    def to_inspect(self, fleet: Fleet) -> list[Vm]:
        return [vm for vm in fleet.vms.values() if self.covers(vm)]

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        self._check_names(fleet)
        vms = self.to_inspect(fleet)
        draft = with_marks_updated(fleet, policy, {vm.id: self._forgetting(vm.marks) for vm in vms}, "forget_home")
        warnings = tuple(
            f"{vm.name} was stopped by a drain of {vm.marks.stopped_for}, and no restore will start it now"
            for vm in vms
            if vm.marks.stopped_for in self.hosts and not vm.running
        )
        cordons = [ForgetHost(host=name) for name in sorted(self.hosts & fleet.stray_cordons.keys())]
        return ordered(replace(draft, warnings=warnings), [*cordons, *draft.steps])

    def _check_names(self, fleet: Fleet) -> None:
        """A name that nothing bears is normal on a rerun, so it is a fault only beside the name that was meant."""
        faults = Faults()
        for name in sorted(self.hosts - fleet.departed - fleet.released):
            if name in fleet.hosts:
                faults.add(
                    f"hosts: {name} is still in the site; remove it there first. If it is a new machine under an old "
                    "name, restore it with `return_vms: false`, which lifts the cordon and moves no VM"
                )
            elif meant := slip_of(name, fleet.departed | fleet.hosts.keys()):
                faults.add(f"hosts: Berth keeps nothing of a host named '{name}'; did you mean '{meant}'?")
        faults.report()

    def _forgetting(self, marks: Marks) -> Marks:
        marks = homeless(marks) if marks.home in self.hosts else marks
        return replace(marks, stopped_for=None) if marks.stopped_for in self.hosts else marks
