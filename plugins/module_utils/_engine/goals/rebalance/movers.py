"""Which VMs a rebalance may move, under which consents, and to which hosts."""

from __future__ import annotations

from ...fit.assignments import Bundle
from ...fit.groups import Groups
from ...fit.quorum import ControlPlanes
from ...model import NO_NAMES, Fleet, Host, Names, Obstacle, Vm
from ..goal import immobile

HOW_TO_OPT_IN = (
    "Give a VM the rule `move: auto`, in its entry for the module `vm` or in the policy: "
    "`vm_overrides: [{name: 'web-*', move: auto}]`"
)
CANNOT_MIGRATE = (
    "this provider cannot move a VM. To rebuild it on another host, which loses its disks, "
    "drain its host with `allow: [replace]`"
)
_RESTART = frozenset({"restart"})


def hosts_in_play(fleet: Fleet) -> list[Host]:
    """Those that may be filled, evened out or emptied. The room on a drained VM's home is kept for its return."""
    homes = {vm.marks.home for vm in fleet.vms.values() if vm.marks.home != vm.host}
    ready = (host for host in fleet.hosts.values() if host.takes_vms and not (host.pending or host.failed))
    return [host for host in ready if not host.off_limits and host.name not in homes]


class Movers:
    def __init__(self, fleet: Fleet, groups: Groups, allow: Names) -> None:
        self._fleet = fleet
        self._groups = groups
        self._allow = allow
        self._planes = ControlPlanes(fleet)

    def consents(self, vm: Vm) -> Names:
        """A restart is the only harm that a rebalance may do, and not at the cost of a majority."""
        if "restart" not in self._allow and "restart" not in vm.rules.allow:
            return NO_NAMES
        granted = vm.usable(self._allow | vm.rules.allow)
        return NO_NAMES if self._planes.obstacle(vm, granted) else granted & _RESTART

    def obstacle(self, bundle: Bundle, vm: Vm | None = None) -> Obstacle | None:
        """Why a bundle stays wherever there is room, as told of one of its VMs."""
        vm = vm or bundle[0]
        if own := self._alone(vm, bundle):
            return own
        for other in bundle:
            if other is not vm and (theirs := self._alone(other, bundle)):
                return Obstacle("affinity", f"it must stay with {other.name}, which is not moving: {theirs.message}")
        return None

    def _alone(self, vm: Vm, bundle: Bundle) -> Obstacle | None:
        if vm.mobility.kind == "rebuild":
            return Obstacle("needs_rebuild", CANNOT_MIGRATE)
        if vm.rules.move not in ("auto", "never"):
            return Obstacle("not_opted_in", "it does not have `move: auto`")
        if obstacle := immobile(self._fleet, vm) or self._spoken_for(vm):
            return obstacle
        if missing := self._groups.missing_partners(vm):
            return Obstacle("not_with", f"its `not_with` names '{missing[0]}', which cannot be found")
        if vm.mobility.moves_with and not vm.mobility.moves_with <= {other.id for other in bundle}:
            return Obstacle("affinity", "HA would move other VMs along with it")
        return self._needs_consent(vm) if vm.mobility.kind == "restart" and vm.running else None

    def _spoken_for(self, vm: Vm) -> Obstacle | None:
        marks = vm.marks
        if vm.unfinished or marks.awaits or (self._fleet.spares and self._is_doubled(vm)):
            return Obstacle("unfinished", "an earlier run's work on it is not finished")
        if (home := marks.stopped_for or marks.home) in self._fleet.hosts:
            return Obstacle("drained", f"it waits for {home} to be restored")
        return None

    def _is_doubled(self, vm: Vm) -> bool:
        return bool(self._fleet.replacement_of(vm)) or vm.marks.replaces in self._fleet.spares

    def _needs_consent(self, vm: Vm) -> Obstacle | None:
        granted = vm.usable(self._allow | vm.rules.allow)
        if "restart" in granted:
            return self._planes.obstacle(vm, granted)
        why = vm.mobility.obstacle.message if vm.mobility.obstacle else "it cannot move while it runs"
        lost = self._planes.lost_majority(vm, granted)
        also = f", with `lose_quorum`, since {lost}" if lost else ""
        return Obstacle("needs_restart", f"{why}. {vm.consent_to('restart')} permits a restart{also}")
