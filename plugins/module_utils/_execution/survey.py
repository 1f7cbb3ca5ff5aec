"""Reads a site for a goal: the bulk listings first, then only the costly facts that the plan needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .._engine.model import Fleet, Vm
from .._engine.planners.drain import Drain
from .._engine.planners.goal import Goal
from .._engine.planners.place import Place
from .._engine.planners.resume import unfinished_moves
from .._engine.policy import Policy
from .._engine.scope import Scope
from .._providers.base import Provider
from .intents import Pending, intents_in


@dataclass(frozen=True)
class Survey:
    fleet: Fleet  # with the policy applied
    pending: Pending


def survey(
    provider: Provider, policy: Policy, scope: Scope, to_inspect: Callable[[Fleet], Sequence[Vm]] = lambda _: ()
) -> Survey:
    intents = intents_in(provider.records().list())
    listed = provider.read(replace(scope, policy=policy), [one.claim for one in intents if one.action == "create"])
    inspected: set[str] = set()
    # What inspection finds can change who needs it: marks may turn out to be another VM's.
    while True:
        pending = Pending.match(intents, listed, provider)
        fleet = policy.apply(pending.laid_over(listed))
        wanted = {vm.id for vm in to_inspect(fleet) if not vm.half_made} - inspected
        if not wanted:
            return Survey(fleet, pending)
        listed = listed.with_vms(provider.inspect([listed.vms[id] for id in sorted(wanted)]))
        inspected |= wanted


def _might_make_room(fleet: Fleet, policy: Policy, goal: Goal, scope: Scope) -> list[Vm]:
    """The VMs on other hosts that a saved plan moves, or that a drain would move if it knew that they can."""
    unknown = [vm for vm in fleet.vms.values() if vm.mobility.kind == "unknown" and vm.host not in scope.hosts]
    if not (unknown and isinstance(goal, Drain) and goal.make_room) or fleet.elastic:
        return []
    wanted = goal.draft(fleet, policy).to_inspect
    return [vm for vm in unknown if vm.id in wanted or vm.name in scope.references]


def survey_for(provider: Provider, policy: Policy, goal: Goal, scope: Scope) -> Survey:
    def to_inspect(fleet: Fleet) -> list[Vm]:
        return [*goal.to_inspect(fleet), *unfinished_moves(fleet, goal), *_might_make_room(fleet, policy, goal, scope)]

    found = survey(provider, policy, scope, to_inspect)
    if isinstance(goal, Place) and (requests := goal.to_create(found.fleet)):
        return replace(found, fleet=replace(found.fleet, images=provider.images(requests, not goal.selecting)))
    return found
