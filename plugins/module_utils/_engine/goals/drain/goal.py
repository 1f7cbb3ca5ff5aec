"""Cordons hosts, and empties them in the least harmful way that is allowed."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...fit.quorum import site_obstacle
from ...model import NO_NAMES, Cordon, Fleet, Host, Names, Vm
from ...model.policy import Policy
from ...plan.draft import Draft, Findings
from ...plan.effects import fleet_after
from ...plan.ordering import ordered
from ...steps import Blocker, CordonHost
from ..hosts.host_steps import with_host_steps
from ..scope import Scope
from .emptying import Emptying
from .remedies import Remedies
from .settings import DrainSettings


@dataclass(frozen=True)
class CordonHosts:
    hosts: Names
    cordon: Cordon

    @property
    def scope(self) -> Scope:
        return Scope(hosts=self.hosts)

    def covers(self, vm: Vm) -> bool:
        return not self.hosts.isdisjoint(vm.hosts) or vm.marks.home in self.hosts

    def to_inspect(self, fleet: Fleet) -> list[Vm]:
        return []

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        fleet.require_hosts(hosts := fleet.still_there(self.hosts), "hosts")
        draft = Draft(fleet, policy, cordon=self.cordon)
        steps = []
        for host in (fleet.hosts[name] for name in sorted(hosts)):
            step = CordonHost(host=host.name)
            wanted = step.host_after(draft, host).cordon_of(self.cordon.owner)
            if wanted != host.cordon_of(self.cordon.owner) or host.cordon_incomplete:
                steps.append(step)
        return ordered(draft, steps)


@dataclass(frozen=True)
class Drain(DrainSettings, CordonHosts):
    @property
    def scope(self) -> Scope:
        return Scope(hosts=self.hosts, specs=tuple(self.specs), storage_cluster=self.for_reboot)

    def to_inspect(self, fleet: Fleet) -> list[Vm]:
        return [
            vm for vm in self.to_clear(fleet) if vm.rules.move != "never" or "shutdown" in self.allow | vm.rules.allow
        ]

    def might_move(self, fleet: Fleet, policy: Policy) -> Names:
        return self.draft(fleet, policy).findings.to_inspect if self.make_room and not fleet.elastic else NO_NAMES

    def covers(self, vm: Vm) -> bool:
        # A move that made room leaves no mark of the drain that it was for.
        harmless = vm.unfinished is not None and vm.unfinished.action == "move" and vm.unfinished.mode != "restart"
        return super().covers(vm) or (harmless and vm.marks.home not in vm.hosts)

    def _unproven(self, host: Host) -> Blocker | None:
        """Why the host could not be called drained, even with all of its listed VMs gone."""
        refilled = host.may_be_refilled
        held_empty = self.native_maintenance and not (refilled and refilled.defeats_native_maintenance)
        obstacle = host.unseen or (None if held_empty else refilled)
        if obstacle is None:
            return None
        return Blocker(host=host.name, reason=obstacle.reason, message=f"{host.name}: {obstacle.message}")

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        if (hosts := fleet.still_there(self.hosts)) != self.hosts:
            return replace(self, hosts=hosts).draft(fleet, policy)
        draft = replace(super().draft(fleet, policy), allow=self.allow, draining=self.hosts, for_reboot=self.for_reboot)
        emptying = Emptying(self, fleet_after(draft, draft.steps), policy)
        emptying.plan()
        remedies = Remedies(emptying)
        stuck = [
            remedies.blocker(vm, why) if self.explains else Blocker.on(vm, why.obstacle) for vm, why in emptying.stuck
        ]
        blockers = sorted([*emptying.blockers, *stuck], key=lambda blocker: (blocker.vm or "", blocker.vm_id or ""))
        blockers[:0] = filter(None, (self._unproven(fleet.hosts[name]) for name in sorted(self.hosts)))
        if obstacle := site_obstacle(fleet, policy, self.hosts, self.allow, self.for_reboot):
            names = ", ".join(sorted(self.hosts))
            blockers.insert(
                0, Blocker(host=min(self.hosts), reason=obstacle.reason, message=f"{names}: {obstacle.message}")
            )
        draft = replace(
            draft,
            blockers=tuple(blockers),
            warnings=tuple(emptying.warnings),
            new_vms=emptying.rebuilds.new_vms,
            optional_moves="make_room" if self.make_room else None,
            findings=Findings(
                left_to_platform=tuple(emptying.left_to_platform),
                to_inspect=frozenset(emptying.room.to_inspect | remedies.to_inspect),
            ),
        )
        steps = [*draft.steps, *emptying.room.moves, *emptying.moves, *emptying.rebuilds.steps]
        steps += sorted(emptying.stops, key=lambda step: -fleet.vms[step.vm_id or ""].start_rank)
        serving = frozenset(vm.name for vm in fleet.vms.values() if self.covers(vm))
        return with_host_steps(draft, steps, emptying.ledger.fleet.hosts.values(), serving)
