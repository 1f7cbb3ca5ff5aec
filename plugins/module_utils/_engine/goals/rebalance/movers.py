"""Which VMs a rebalance may move, under which consents, and to which hosts."""

from __future__ import annotations

from ...fit.assignments import Bundle
from ...fit.groups import Groups
from ...fit.movability import Purpose, why_it_stays
from ...fit.quorum import ControlPlanes
from ...model import NO_NAMES, Fleet, Host, Names, Obstacle, Vm

HOW_TO_OPT_IN = (
    "Give a VM the rule `move: auto`, in its entry for the module `vm` or in the policy: "
    "`vm_overrides: [{name: 'web-*', move: auto}]`"
)
_RESTART = frozenset({"restart"})


def hosts_in_play(fleet: Fleet) -> list[Host]:
    """Those that may be filled, evened out or emptied. The room on a drained VM's home is kept for its return."""
    homes = {vm.marks.home for vm in fleet.vms.values() if vm.marks.home != vm.host}
    ready = (host for host in fleet.hosts.values() if host.takes_vms and not (host.pending or host.failed))
    return [host for host in ready if not host.off_limits and host.name not in homes]


class Movers:
    def __init__(self, fleet: Fleet, groups: Groups, allow: Names, by_choice: bool) -> None:
        self._by_choice = by_choice
        self._fleet = fleet
        self._groups = groups
        self._allow = allow
        self.named = NO_NAMES  # the ids of the VMs that the task itself wants moved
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
        obstacle = why_it_stays(self._fleet, self._groups, vm, Purpose.REBALANCE, bundle, self._needs_consent)
        return obstacle or (vm.left_alone if self._by_choice and vm.id not in self.named else None)

    def _needs_consent(self, vm: Vm) -> Obstacle | None:
        if vm.mobility.kind != "restart" or not vm.running:
            return None
        granted = vm.usable(self._allow | vm.rules.allow)
        if "restart" in granted:
            return self._planes.obstacle(vm, granted)
        why = vm.mobility.obstacle.message if vm.mobility.obstacle else "it cannot move while it runs"
        lost = self._planes.lost_majority(vm, granted)
        also = f", with `lose_quorum`, since {lost}" if lost else ""
        return Obstacle("needs_restart", f"{why}. {vm.consent_to('restart')} permits a restart{also}")
