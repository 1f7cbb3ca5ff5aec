"""Decides what becomes of each VM on the hosts of a drain: it moves, is rebuilt, is stopped or blocks the drain."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..capacity import room, staging_claim
from ..explain import judge, sharing_warnings
from ..groups import bundles
from ..landing import Bundle, Landed
from ..ledger import Ledger
from ..model import NO_NAMES, Fleet, Host, Names, Obstacle, Vm
from ..ordering import arrival_order
from ..plan import Blocker, Step
from ..policy import Policy
from ..quorum import ControlPlanes
from .goal import immobile, out_of_reach
from .making_room import RoomMade, find_room
from .rebuild import Rebuilds
from .scale_up import find_hosts, why_no_offer

if TYPE_CHECKING:
    from .drain import Drain

_CURED_BY_MOVES = ("cpu", "memory", "storage", "anti_affinity", "not_with", "control_plane")
_WOULD_ERASE = Obstacle(
    "local_disks", "stopping it wipes its local disks. `allow: [restart, erase_local_disks]` permits that"
)
_NONE_FOUND = "None found by moving other VMs, though a plan may exist"


@dataclass(frozen=True)
class _Stuck:
    """Why a VM stays, and whether the task's `shutdown` consent reaches it. The VM's own always does."""

    obstacle: Obstacle
    cannot_move: bool = True
    proved: bool = False  # that no moves of other VMs would make room for it


class Emptying:
    """One drain's working state. Its fleet already has the cordons."""

    def __init__(self, goal: Drain, fleet: Fleet, policy: Policy) -> None:
        self.goal = goal
        self.fleet = fleet
        self.rebuilds = Rebuilds(fleet, policy, goal.to_clear(fleet), goal.specs, goal.allow, goal.checks_readiness)
        self.ledger = Ledger(fleet, policy, self.rebuilds.successors.values(), goal.effort)
        self.room = RoomMade()
        self._groups_with_replacements = {
            group for vm in self.rebuilds.successors.values() for group in self.ledger.groups.apart(vm)
        }
        self.planes = ControlPlanes(fleet, goal.hosts)
        self.moves: list[Step] = []
        self.stops: list[Step] = []
        self.blockers: list[Blocker] = []
        self.warnings: list[str] = []
        self.left_to_ha: list[Vm] = []

    def plan(self) -> None:
        stuck: list[tuple[Vm, _Stuck]] = []
        movable: list[Bundle] = []
        to_clear = {vm.id for vm in self.goal.to_clear(self.fleet)}
        for bundle in bundles(self._without_replaced(self.fleet.vms_on(self.goal.hosts))):
            if to_clear.isdisjoint(vm.id for vm in bundle):
                continue
            if self._ha_is_moving(bundle):
                self.left_to_ha += bundle
            elif reasons := self._held_back(bundle, to_clear):
                stuck += [(vm, reasons[vm.id]) for vm in bundle if vm.id in to_clear]
            else:
                movable.append(bundle)
        for vm in (vm for bundle in movable for vm in bundle):
            self.ledger.lift(vm)
        self._keep_room_for_staging()
        stuck += self._find_hosts(movable)
        for vm, why in stuck:
            self._stop_or_block(vm, why)
        for vm in self.fleet.vms.values():
            if vm.host not in self.goal.hosts and self.goal.hosts.intersection(vm.hosts):
                self.blockers.append(Blocker.on(vm, Obstacle("unfinished", f"it may be on its way to {vm.hosts[1]}")))

    def _without_replaced(self, vms: list[Vm]) -> list[Vm]:
        """Sees to the VMs whose replacements an earlier run began, and returns the rest."""
        for vm in self.rebuilds.begun:
            self.ledger.lift(vm)
            if obstacle := self.rebuilds.finish(vm):
                self.blockers.append(Blocker.on(vm, obstacle))
        return [vm for vm in vms if vm not in self.rebuilds.begun]

    def _keep_room_for_staging(self) -> None:
        """A replacement's copy may be staged before any VM has left, and after others have arrived."""
        staged = [vm for vm in self.rebuilds.successors.values() if vm.staging]
        free = room(self.fleet, self.ledger.policy) if staged else {}
        bound_elsewhere = Host("")
        for vm in staged:
            for account, amount in staging_claim(self.fleet, vm, bound_elsewhere).items():
                free[account] -= amount
                self.ledger.free[account] = free[account]

    def _granted(self, vm: Vm) -> Names:
        return vm.usable(self.goal.allow | vm.rules.allow)

    def _usable(self, vm: Vm) -> Names:
        """Its consents, less a restart that would cost its control plane the majority."""
        if not vm.host:  # a replacement never returns, so it may not break a group even for a while
            return NO_NAMES
        allow = self._granted(vm)
        if not self._groups_with_replacements.isdisjoint(self.ledger.groups.apart(vm)):
            allow -= {"colocate"}  # or a replacement might arrive second, and be the one that breaks the group
        return allow - {"restart"} if self.planes.obstacle(vm, allow) else allow

    def _ha_is_moving(self, bundle: Bundle) -> bool:
        native = self.fleet.hosts[bundle[0].host].in_native_maintenance
        return native and any(vm.ha and vm.mobility.migrating for vm in bundle) and all(vm.ha for vm in bundle)

    def _ha_will_move(self, bundle: Bundle) -> bool:
        if not all(vm.ha and vm.running for vm in bundle):
            return False
        if self.fleet.hosts[bundle[0].host].in_native_maintenance:
            return True
        return self.goal.native_maintenance and any(map(self._would_come_back, bundle))

    def _would_come_back(self, vm: Vm) -> bool:
        preferred = self.fleet.ha_preference(vm)
        return bool(preferred) and preferred <= self.goal.hosts

    def _held_back(self, bundle: Bundle, to_clear: set[str]) -> dict[str, _Stuck]:
        """Why each VM of a bundle stays, if any must. Empty when the bundle is free to look for a host."""
        reasons = {vm.id: why for vm in bundle if (why := self._alone(vm, self._ha_will_move(bundle)))}
        if not reasons and (stopped := [vm for vm in bundle if vm.id not in to_clear]):
            # That one member was stopped must not bring the rest within reach of the task's `shutdown`.
            reasons = {stopped[0].id: self._no_host(bundle)}
        if anchor := next((vm for vm in bundle if vm.id in reasons), None):
            tied = Obstacle("affinity", f"it must stay with {anchor.name}, which is not moving")
            return {vm.id: reasons.get(vm.id, replace(reasons[anchor.id], obstacle=tied)) for vm in bundle}
        return {}

    def _alone(self, vm: Vm, ha_will_move: bool) -> _Stuck | None:
        if successor := self.rebuilds.successors.get(vm.id):
            vm = successor
        elif obstacle := self.rebuilds.obstacles.get(vm.id) or immobile(self.fleet, vm):
            # A VM that is only busy, was not inspected or must wait its turn may well be able to leave.
            passing = out_of_reach(self.fleet, vm) or obstacle.reason in ("unknown_mobility", "quorum")
            return _Stuck(obstacle, not passing)
        if missing := self.ledger.groups.missing_partners(vm):
            return _Stuck(Obstacle("not_with", f"its `not_with` names '{missing[0]}', which cannot be found"), False)
        if self._would_come_back(vm) and not ha_will_move:
            advice = "Change its HA priorities or failback, or use HA's maintenance mode (`berth_ha_maintenance`)"
            return _Stuck(Obstacle("ha_failback", f"HA would move it straight back. {advice}"))
        restart = vm.mobility.restart_reason("") if vm.running else None
        if restart and vm.mobility.erases and "erase_local_disks" not in self._granted(vm):
            return _Stuck(_WOULD_ERASE, False)
        if restart and "restart" not in self._granted(vm):
            return _Stuck(Obstacle("needs_restart", f"{restart.message}. `allow: [restart]` permits a restart"), False)
        if restart and (obstacle := self.planes.obstacle(vm, self._granted(vm))):
            return _Stuck(obstacle, False)
        return None

    def _find_hosts(self, movable: list[Bundle]) -> list[tuple[Vm, _Stuck]]:
        # HA picks hosts for the VMs left to it. They are booked too, to show that there is room and to keep it free.
        for_ha = {vm.id for bundle in movable if self._ha_will_move(bundle) for vm in bundle}
        movable = [tuple(self._hosts_struck_out(vm) if vm.id in for_ha else vm for vm in one) for one in movable]
        movable = [tuple(self.rebuilds.successors.get(vm.id, vm) for vm in bundle) for bundle in movable]
        landed = self._hosts_for(movable, rearranging=self.goal.make_room and not for_ha)
        self.warnings += sharing_warnings(self.ledger, landed)
        for bundle, host in sorted(landed, key=lambda pair: arrival_order(pair[0][0])):
            self._land(bundle, host, bundle[0].id in for_ha)
        placed = {bundle[0].id for bundle, _ in landed}
        homeless = [(bundle, self._no_host(bundle)) for bundle in movable if bundle[0].id not in placed]
        return [(self.rebuilds.original(vm), why) for bundle, why in homeless for vm in bundle]

    def _hosts_for(self, movable: list[Bundle], rearranging: bool) -> Landed:
        if not rearranging or all(host.slots is not None for host in self.fleet.hosts.values()):
            return find_hosts(self.ledger, movable, self._usable)
        self.room = find_room(self.ledger, movable, self._usable, self._may_stay)
        return self.room.landed

    def _may_stay(self, bundle: Bundle, homeless: bool) -> bool:
        """Whether it would be stopped or left behind for want of a host, and so not block the drain."""
        if not all(vm.host and "shutdown" in self._granted(vm) for vm in bundle):
            return False
        running = [vm for vm in bundle if vm.running]
        if any(vm.mobility.unstoppable or self.planes.obstacle(vm, self._granted(vm)) for vm in running):
            return False
        return all("shutdown" in vm.rules.allow for vm in running) or (homeless and self._no_host(bundle).cannot_move)

    def _hosts_struck_out(self, vm: Vm) -> Vm:
        tiers = tuple(tier - self.goal.hosts for tier in vm.mobility.ha_tiers)
        return replace(vm, mobility=replace(vm.mobility, ha_tiers=tiers))

    def _land(self, bundle: Bundle, host: Host, by_ha: bool) -> None:
        for vm in bundle:
            step = Step.move(vm, host.name, "drain")
            if not vm.host:
                self.rebuilds.begin(vm, host.name)
            elif not by_ha:
                self.moves.append(step)
            elif step.mode == "restart" and (obstacle := self.planes.obstacle(vm, self._granted(vm))):
                self.blockers.append(Blocker.on(vm, obstacle))
            else:
                self.left_to_ha.append(vm)
                if step.mode == "restart":  # HA does not take members one at a time
                    self.planes.mark_down(vm)

    def _no_host(self, bundle: Bundle) -> _Stuck:
        verdicts = judge(self.ledger, bundle, self._usable, skip=self.goal.hosts)
        message = ("with its affinity group, " if len(bundle) > 1 else "") + verdicts.sentence()
        message += why_no_offer(self.ledger, bundle, self._usable)
        if not all(vm.host for vm in bundle):
            message = f"for its replacement, {message}"
        elif verdicts.cured_by_dropping("needs_restart"):
            quorum = next(filter(None, (self.planes.obstacle(vm, self._granted(vm)) for vm in bundle)), None)
            consent = max((vm.consent_to("restart") for vm in bundle), key=len)
            message += f". With a restart, {quorum.message}" if quorum else f". {consent} permits a restart"
        elif verdicts.cured_by_dropping("anti_affinity", "control_plane") and "colocate" not in self._granted(
            bundle[0]
        ):
            message += ". `allow: [colocate]` lets it share a host until this one is back"
        proof = None
        if self.room.tried and verdicts.cured_by_dropping(*_CURED_BY_MOVES):
            proof = self.room.proofs.get(bundle[0].id)
            message += f". Proved impossible: {proof}" if proof else f". {_NONE_FOUND}"
        return _Stuck(Obstacle(verdicts.reason, message), cannot_move=not verdicts.could_move, proved=bool(proof))

    def _stop_or_block(self, vm: Vm, why: _Stuck) -> None:
        # Leaving a stopped VM behind costs no downtime, so the task's consent covers it whatever the reason.
        by_task = why.cannot_move or not vm.running
        if obstacle := out_of_reach(self.fleet, vm):
            self.blockers.append(Blocker.on(vm, obstacle))
        elif vm.running and (unstoppable := vm.mobility.unstoppable):
            also = "" if unstoppable == why.obstacle else f". It cannot be stopped: {unstoppable.message}"
            self.blockers.append(Blocker.on(vm, replace(why.obstacle, message=why.obstacle.message + also)))
        elif "shutdown" not in self._granted(vm) or not (by_task or "shutdown" in vm.rules.allow):
            effect = "stops it until the host is back" if vm.running else "leaves it there"
            helps = by_task or ("shutdown" in vm.rules.allow and why.obstacle != _WOULD_ERASE)
            message = why.obstacle.message + (f". {vm.consent_to('shutdown')} {effect}" if helps else "")
            blocker = Blocker.on(vm, replace(why.obstacle, message=message))
            self.blockers.append(replace(blocker, impossible=why.proved or None))
        elif not vm.running:
            self.warnings.append(f"{vm.name} is stopped and stays on {vm.host}: {why.obstacle.message}")
        elif obstacle := self.planes.obstacle(vm, self._granted(vm)):
            self.blockers.append(Blocker.on(vm, obstacle))
        else:
            self.planes.mark_down(vm)
            self.stops.append(Step.stop(vm, why.obstacle.reason))
