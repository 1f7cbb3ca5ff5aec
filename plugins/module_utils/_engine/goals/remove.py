"""Deletes VMs: Berth's own by name, and others only by id."""

from __future__ import annotations

from dataclasses import dataclass

from ..fit.movability import out_of_reach
from ..fit.quorum import ControlPlanes
from ..model import NO_NAMES, Fleet, Names, Obstacle, Vm
from ..model.policy import Policy
from ..plan.draft import Draft
from ..steps import Blocker, DeleteVm
from .hosts.host_steps import with_host_steps
from .named import NamedGoal, unseen_warnings


@dataclass(frozen=True)
class Remove(NamedGoal):
    allow: Names = NO_NAMES

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        matches = self.matches(fleet)
        # A name stands for both halves of a replacement that was never finished.
        listed = {vm.id for _, vm in matches if vm}
        spares = [(request, vm) for request, _ in matches if not request.id for vm in fleet.named(request.name)]
        matches += [(request, vm) for request, vm in spares if vm.id in fleet.spares - listed]
        doomed = [vm for request, vm in matches if vm and (vm.owned or vm.unreadable or request.id)]
        warnings = [
            f"{vm.name} (id {vm.id}) is left alone, since Berth did not make it; to delete it, give its `id`"
            for request, vm in matches
            if vm and not (vm.owned or vm.unreadable or request.id)
        ]
        if any(vm is None and request.id is None for request, vm in matches):
            warnings += unseen_warnings(fleet)
        obstacles = {vm.id: _obstacle(fleet, vm) for vm in doomed}
        going = {id for id, obstacle in obstacles.items() if obstacle is None}
        planes = ControlPlanes(fleet)
        steps, blockers = [], []
        for vm in doomed:
            # A control plane that goes as a whole has no majority to keep.
            partial = not planes.members(vm) <= going
            obstacle = obstacles[vm.id] or (planes.obstacle(vm, self.allow | vm.rules.allow) if partial else None)
            if obstacle:
                blockers.append(Blocker.on(vm, obstacle))
            else:
                planes.mark_down(vm)
                steps.append(DeleteVm.on(vm))
                warnings += _leftovers(vm)
        draft = Draft(fleet, policy, blockers=tuple(blockers), warnings=tuple(warnings), allow=self.allow)
        serving = frozenset(vm.name if vm else request.name for request, vm in matches)
        return with_host_steps(draft, steps, (), serving)


def _leftovers(vm: Vm) -> list[str]:
    if not vm.kept_disks:
        return []
    return [f"{vm.name}: its deletion leaves {', '.join(vm.kept_disks)}, still billed; delete that on the provider"]


def _obstacle(fleet: Fleet, vm: Vm) -> Obstacle | None:
    if vm.protected:
        return Obstacle("protected", "it is protected against deletion; lift that on the provider first")
    obstacle = out_of_reach(fleet, vm)
    return None if obstacle and obstacle.reason == "unfinished" else obstacle
