"""Decides what becomes of each VM on the hosts of a drain: it moves, is rebuilt, is stopped or blocks the drain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...fit.assignments import Bundle, left_over
from ...fit.explanations import judge, sharing_warnings
from ...fit.groups import bundles
from ...fit.ledger import Ledger
from ...fit.movability import Purpose, out_of_reach, why_it_stays
from ...fit.quorum import ControlPlanes
from ...fit.resources import capacity_of, room, staging_claim
from ...fit.rules import NOT_PREFERRED, cannot_run
from ...model import NO_NAMES, Fleet, Host, Names, Obstacle, Vm
from ...model.policy import Policy
from ...plan.ordering import arrival_order
from ...steps import Blocker, MoveVm, Step, StopVm
from ..hosts.scale_up import find_hosts, why_no_offer
from .dead_host import stranded
from .least_harm import has_a_choice, with_least_harm
from .making_room import RoomMade, find_room, least_harmful
from .rebuild import Rebuilds
from .settings import DrainSettings

_CURED_BY_COLOCATE = ("anti_affinity", "control_plane")
_WOULD_COME_BACK = (
    "HA would move it straight back. "
    "Change its HA priorities or failback, or use HA's maintenance mode (`native_maintenance: true`)"
)


@dataclass(frozen=True)
class Stuck:
    """Why a VM does not leave its host, and what might change that."""

    obstacle: Obstacle
    lasting: bool = False  # neither room, nor time, nor a restart would let it go
    lacks: Names = NO_NAMES  # the consents without which it did not even look for a host
    to_restart: Names = NO_NAMES  # those that would open the hosts that it cannot reach live
    may_share: bool = False  # `colocate` could open more hosts
    moves_might_cure: bool = False
    first: str = ""  # the id of the first VM that it looked for a host with
    last_resort: str = ""  # how it could be stopped or left instead


class Emptying:
    """One drain's working state. Its fleet already has the cordons."""

    def __init__(self, goal: DrainSettings, fleet: Fleet, policy: Policy) -> None:
        self.goal = goal
        self.fleet = fleet
        self.policy = policy
        self.rebuilds = Rebuilds(fleet, policy, goal.to_clear(fleet), goal.specs, goal.allow, goal.checks_readiness)
        self.ledger = Ledger(fleet, policy, self.rebuilds.successors.values(), goal.effort)
        self.start = self.ledger  # as it was before any VM was given a host
        self.room = RoomMade()
        self.rearranges = False
        self._movable: list[Bundle] = []
        self._groups_with_replacements = {
            group for vm in self.rebuilds.successors.values() for group in self.ledger.groups.apart(vm)
        }
        self.planes = ControlPlanes(fleet, goal.hosts)
        self._planes_with_offers = ControlPlanes(fleet, goal.hosts)  # were every stop that is offered made too
        self.moves: list[Step] = []
        self.stops: list[Step] = []
        self.staying: list[tuple[Vm, Stuck]] = []  # the VMs that do not leave, whether or not they block the drain
        self.stuck: list[tuple[Vm, Stuck]] = []  # those that do, and that something might still get moving
        self.blockers: list[Blocker] = []  # all else that is in the way
        self.warnings: list[str] = []
        self.left_to_platform: list[Vm] = []

    def plan(self) -> None:
        movable: list[Bundle] = []
        to_clear = {vm.id for vm in self.goal.to_clear(self.fleet)}
        for bundle in bundles(self._without_replaced(self.fleet.vms_on(self.goal.hosts))):
            if to_clear.isdisjoint(vm.id for vm in bundle):
                continue
            if self._platform_is_moving(bundle):
                self.left_to_platform += bundle
            elif reasons := self._held_back(bundle, to_clear):
                self.staying += [(vm, reasons[vm.id]) for vm in bundle if vm.id in to_clear]
            else:
                movable.append(bundle)
        for vm in (vm for bundle in movable for vm in bundle):
            self.ledger.lift(vm)
        self._keep_room_for_staging()
        self.staying += self._find_hosts(movable)
        for vm, why in self.staying:
            self._stop_or_block(vm, why)
        for vm in self.fleet.vms.values():
            if vm.host not in self.goal.hosts and self.goal.hosts.intersection(vm.hosts):
                self.blockers.append(Blocker.on(vm, Obstacle("unfinished", f"it may be on its way to {vm.hosts[1]}")))

    def must_leave(self) -> list[Bundle]:
        """The bundles that looked for a host, less those that may be stopped or left for want of one."""
        placed = {bundle[0].id for bundle, _ in self.room.landed}
        return [bundle for bundle in self._movable if not self._may_stay(bundle, bundle[0].id not in placed)]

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

    def usable(self, vm: Vm) -> Names:
        """Its consents, less a restart that would cost its control plane the majority."""
        if not vm.host:  # a replacement never returns, so it may not break a group even for a while
            return NO_NAMES
        allow = self._granted(vm)
        if not self._groups_with_replacements.isdisjoint(self.ledger.groups.apart(vm)):
            allow -= {"colocate"}  # or a replacement might arrive second, and be the one that breaks the group
        return allow - {"restart"} if self.planes.obstacle(vm, allow) else allow

    def _platform_is_moving(self, bundle: Bundle) -> bool:
        native = self.fleet.hosts[bundle[0].host].in_native_maintenance
        return native and all(vm.moved_by_platform for vm in bundle) and any(vm.mobility.migrating for vm in bundle)

    def _platform_will_move(self, bundle: Bundle) -> bool:
        if not all(vm.moved_by_platform and vm.running for vm in bundle):
            return False
        if self.fleet.hosts[bundle[0].host].in_native_maintenance:
            return True
        refilled = self.fleet.hosts[bundle[0].host].refilled is not None  # before its maintenance mode is on
        return self.goal.native_maintenance and (refilled or any(map(self._would_come_back, bundle)))

    def _would_come_back(self, vm: Vm) -> bool:
        preferred = self.fleet.preferred_hosts(vm)
        return bool(preferred) and preferred <= self.goal.hosts

    def _held_back(self, bundle: Bundle, to_clear: set[str]) -> dict[str, Stuck]:
        """Why each VM of a bundle stays, if any must. Empty when the bundle is free to look for a host."""
        reasons = {vm.id: why for vm in bundle if (why := self._alone(vm, self._platform_will_move(bundle)))}
        if not reasons and (stopped := [vm for vm in bundle if vm.id not in to_clear]):
            reasons = {stopped[0].id: Stuck(Obstacle("drained", "a drain has stopped it"), lasting=True)}
        if anchor := next((vm for vm in bundle if vm.id in reasons), None):
            tied = Obstacle("affinity", f"it must stay with {anchor.name}, which is not moving")
            return {vm.id: reasons.get(vm.id, Stuck(tied, reasons[anchor.id].lasting)) for vm in bundle}
        return {}

    def _alone(self, vm: Vm, platform_will_move: bool) -> Stuck | None:
        if successor := self.rebuilds.successors.get(vm.id):
            vm = successor
            if obstacle := why_it_stays(self.fleet, self.ledger.groups, vm, Purpose.REPLACE):
                return Stuck(obstacle)
        elif obstacle := self.rebuilds.obstacles.get(vm.id) or self._why_it_stays(vm):
            # A VM that is only busy, was not inspected, must wait its turn or misses a partner may be able to leave.
            passing = out_of_reach(self.fleet, vm) or obstacle.reason in ("unknown_mobility", "quorum", "not_with")
            lacks = frozenset({"replace"}) if self.rebuilds.lacks_only_consent(vm) else NO_NAMES
            return Stuck(obstacle, not passing, lacks)
        if self._would_come_back(vm) and not platform_will_move:
            return Stuck(Obstacle(NOT_PREFERRED.name, _WOULD_COME_BACK), lasting=True)
        obstacle = vm.lacks_own_consent() or self._restart_obstacle(vm)
        # For a VM that no host could run, a consent is beside the point, unless a host may be added.
        if obstacle is None or (self._cannot_move(vm) and not (self.fleet.offers or vm.marks.own_host)):
            return None
        lacks = NO_NAMES if vm.lacks_own_consent() else self._to_restart(vm)
        return Stuck(obstacle, lacks=lacks, may_share=bool(lacks) and self._may_share((vm,)))

    def _why_it_stays(self, vm: Vm) -> Obstacle | None:
        return why_it_stays(self.fleet, self.ledger.groups, vm, Purpose.DRAIN)

    def _restart_obstacle(self, vm: Vm) -> Obstacle | None:
        """What a VM that cannot move live lacks for a restart."""
        restart, granted = vm.mobility.restart_reason("") if vm.running else None, self._granted(vm)
        if restart is None:
            return None
        if vm.mobility.erases and "erase_local_disks" not in granted:
            return Obstacle("local_disks", "stopping it wipes its local disks")
        if "restart" not in granted:
            return Obstacle("needs_restart", restart.message)
        lost = self.planes.lost_majority(vm, granted)
        return Obstacle("quorum", lost) if lost else None

    def _to_restart(self, vm: Vm) -> Names:
        """The consents that a restart of it lacks."""
        granted = self._granted(vm)
        lacking = {
            "restart": "restart" not in granted,
            "erase_local_disks": vm.mobility.erases and "erase_local_disks" not in granted,
            "lose_quorum": self.planes.lost_majority(vm, granted),
        }
        return frozenset(consent for consent, lacks in lacking.items() if lacks)

    def _may_share(self, bundle: Bundle) -> bool:
        lacking = (vm for vm in bundle if vm.host and "colocate" not in self._granted(vm))
        return any(group.kind in _CURED_BY_COLOCATE for vm in lacking for group in self.ledger.groups.apart(vm))

    def _cannot_move(self, vm: Vm) -> bool:
        """Whether it lacks the very means to move, as opposed to room, a consent or the leave of a rule."""
        if vm.mobility.kind in ("none", "rebuild"):
            return vm.mobility.lacks_the_means
        others = (host for host in self.ledger.fleet.hosts.values() if host.name not in self.goal.hosts)
        return vm.mobility.kind != "unknown" and all(cannot_run(self.ledger, vm, host) for host in others)

    def _find_hosts(self, movable: list[Bundle]) -> list[tuple[Vm, Stuck]]:
        # The platform picks hosts for the VMs left to it. They are booked too, to show room and to keep it free.
        for_platform = {vm.id for bundle in movable if self._platform_will_move(bundle) for vm in bundle}
        movable = [tuple(self._hosts_struck_out(vm) if vm.id in for_platform else vm for vm in one) for one in movable]
        movable = [tuple(self.rebuilds.successors.get(vm.id, vm) for vm in bundle) for bundle in movable]
        roomy = any(capacity_of(host).tracks_guests for host in self.fleet.hosts.values())
        self._movable, self.rearranges = movable, self.goal.make_room and roomy and not for_platform
        self.room = self._hosts_for(movable)
        landed = self.room.landed
        self.warnings += sharing_warnings(self.ledger, landed)
        for bundle, host in sorted(landed, key=lambda pair: arrival_order(pair[0][0])):
            self._land(bundle, host, bundle[0].id in for_platform)
        placed = {bundle[0].id for bundle, _ in landed}
        homeless = [(bundle, self._no_host(bundle)) for bundle in movable if bundle[0].id not in placed]
        return [(self.rebuilds.original(vm), why) for bundle, why in homeless for vm in bundle]

    def _hosts_for(self, movable: list[Bundle]) -> RoomMade:
        choices = any(map(has_a_choice, movable))
        self.start = self.ledger.copy() if choices or self.goal.explains else self.ledger
        if self.rearranges:
            made = find_room(self.ledger, movable, self.usable, self._may_stay)
        else:
            made = self._find(self.ledger, movable)
        idle = frozenset(
            one[0].id for one in movable if not any(vm.running for vm in one) and self._may_stay(one, True)
        )
        if choices and (gentler := with_least_harm(self.start, self.ledger, made, self._find, idle)) is not made:
            gentler.landed += find_hosts(self.ledger, left_over(movable, gentler.landed), self.usable)
            return gentler
        return made

    def _find(self, ledger: Ledger, waiting: Sequence[Bundle]) -> RoomMade:
        if self.rearranges:
            return least_harmful(ledger, waiting, self.usable)
        return RoomMade(find_hosts(ledger, waiting, self.usable))

    def _may_stay(self, bundle: Bundle, homeless: bool) -> bool:
        """Whether it would be stopped or left behind for want of a host, and so not block the drain."""
        if not all(vm.host and "shutdown" in self._granted(vm) for vm in bundle):
            return False
        running = [vm for vm in bundle if vm.running]
        if any(vm.mobility.unstoppable or self.planes.obstacle(vm, self._granted(vm)) for vm in running):
            return False
        return all("shutdown" in vm.rules.allow or (homeless and self._cannot_move(vm)) for vm in running)

    def _hosts_struck_out(self, vm: Vm) -> Vm:
        tiers = tuple(tier - self.goal.hosts for tier in vm.mobility.preferred_tiers)
        return replace(vm, mobility=replace(vm.mobility, preferred_tiers=tiers))

    def _land(self, bundle: Bundle, host: Host, by_platform: bool) -> None:
        for vm in bundle:
            step = MoveVm.to(vm, host.name, "drain")
            if not vm.host:
                self.rebuilds.begin(vm, host.name)
            elif not by_platform:
                self.moves.append(step)
            elif step.mode == "restart" and (obstacle := self.planes.obstacle(vm, self._granted(vm))):
                self.blockers.append(Blocker.on(vm, obstacle))
            else:
                self.left_to_platform.append(vm)
                if step.mode == "restart":  # the platform does not take members one at a time
                    self.planes.mark_down(vm)

    def _no_host(self, bundle: Bundle) -> Stuck:
        verdicts = judge(self.ledger, bundle, self.usable, skip=self.goal.hosts)
        message = ("with its affinity group, " if len(bundle) > 1 else "") + verdicts.sentence()
        message += why_no_offer(self.ledger, bundle, self.usable)
        if not all(vm.host for vm in bundle):
            message = f"for its replacement, {message}"
        restarting = [vm for vm in bundle if vm.running and vm.mobility.restart_only]
        return Stuck(
            Obstacle(verdicts.reason, message),
            lasting=not verdicts.could_move or any(vm.host and self._cannot_move(vm) for vm in bundle),
            to_restart=NO_NAMES.union(*map(self._to_restart, restarting)),
            may_share=self._may_share(bundle),
            moves_might_cure=verdicts.moves_might_cure,
            first=bundle[0].id,
        )

    def _stop_or_block(self, vm: Vm, why: Stuck) -> None:
        # Leaving a stopped VM behind costs no downtime, so the task's consent covers it whatever the reason.
        by_task = not vm.running or (why.lasting and self._cannot_move(vm))
        if not self.fleet.hosts[vm.host].online:
            self.blockers.append(Blocker.on(vm, stranded(vm, why.obstacle, self.rebuilds.lacks_only_consent(vm))))
        elif (obstacle := out_of_reach(self.fleet, vm)) and not obstacle.as_good_as_stopped:
            self.blockers.append(Blocker.on(vm, obstacle))
        elif vm.running and (unstoppable := vm.mobility.unstoppable):
            also = "" if unstoppable == why.obstacle else f"It cannot be stopped: {unstoppable.message}"
            self.stuck.append((vm, replace(why, last_resort=also)))
        elif "shutdown" not in self._granted(vm) or not (by_task or "shutdown" in vm.rules.allow):
            self.stuck.append((vm, replace(why, last_resort=self._offer_to_stop(vm, why, by_task))))
        elif not vm.running:
            self.warnings.append(f"{vm.name} is stopped and stays on {vm.host}: {why.obstacle.message}")
        elif obstacle := self.planes.obstacle(vm, self._granted(vm)):
            self.blockers.append(Blocker.on(vm, obstacle))
        else:
            self.planes.mark_down(vm)
            self._planes_with_offers.mark_down(vm)
            self.stops.append(StopVm.on(vm, why.obstacle.reason))

    def _offer_to_stop(self, vm: Vm, why: Stuck, by_task: bool) -> str:
        """Downtime is not suggested for a VM that only lacks room or a restart."""
        if not vm.running:
            return "`allow: [shutdown]` leaves it there"
        if not (why.lasting or ("shutdown" in vm.rules.allow and not why.lacks)):
            return ""
        consents = ["shutdown", *(["erase_local_disks"] if vm.mobility.erases else [])]
        consents += ["lose_quorum"] if self._planes_with_offers.lost_majority(vm, self._granted(vm)) else []
        self._planes_with_offers.mark_down(vm)
        where = "" if by_task else " in the VM's own rules"
        return f"`allow: [{', '.join(consents)}]`{where} stops it until the host is back"
