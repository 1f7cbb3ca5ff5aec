"""A site before and after a plan, with the rules that it breaks and the hosts that it cannot lose in each state."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

from .analysis.failover import hosts_at_risk
from .analysis.occupancy import Occupancy, Slots, occupancies, slots_of_empty_hosts, takes_room
from .analysis.violations import Violation, violations
from .decide import Decision, Saved, decide
from .errors import BerthError
from .fit.resources import capacity_of
from .fit.slots import free_slots
from .formats.plans import Plan
from .goals.goal_from_plan import AsPlanned
from .model import NO_NAMES, Fleet, Host, Names, Vm
from .model.policy import Policy
from .plan.effects import fleet_after
from .saved import stale


@dataclass(frozen=True)
class State:
    fleet: Fleet
    occupancy: dict[str, Occupancy]
    violations: list[Violation]
    at_risk: dict[str, list[str]]


@dataclass(frozen=True)
class Forecast:
    before: State
    after: State  # the same, without a plan
    plan: Plan | None = None
    done: frozenset[int] = frozenset()  # the steps that the site shows as done already
    draining: Names = NO_NAMES
    notes: tuple[str, ...] = ()


def as_it_is(fleet: Fleet, policy: Policy) -> Forecast:
    state = _state(fleet, policy, slots_of_empty_hosts(fleet, policy))
    return Forecast(state, state)


def of_decision(decision: Decision) -> Forecast:
    draft, before = decision.draft, decision.recovery.fleet
    after = _with_freed_slots(before, fleet_after(draft, decision.to_run), draft.policy)
    planned = [host for host in draft.fleet.hosts.values() if host.planned]
    after = replace(after, hosts=_ready(after, {step.host for step in decision.to_run if step.vm is None}))
    slots = slots_of_empty_hosts(before.with_hosts(planned), draft.policy)
    unfinished = {step.vm_id for step in decision.recovery.steps}
    resumed = {step.id for step in decision.plan.steps if step.finishes_a_move and step.vm_id in unfinished}
    return Forecast(
        _state(before, draft.policy, slots),
        _state(after, draft.policy, slots),
        decision.plan,
        decision.done - resumed,
        draft.draining,
        (*draft.warnings, *map(_left_to_platform, draft.findings.left_to_platform)),
    )


def of_saved_plan(fleet: Fleet, policy: Policy, goal: AsPlanned) -> Forecast:
    """Raises `stale_plan` if the plan is another site's, or no longer fits this one."""
    try:
        decision = decide(fleet, policy, goal, Saved(goal.plan))
        findings = replace(decision.draft.findings, left_to_platform=_left_behind(decision, goal.plan))
        draft = replace(decision.draft, blockers=goal.plan.blockers, findings=findings)
    except BerthError as error:
        if error.code != "stale_plan":
            raise
        conflicts = str(error).rpartition("\n")[0]  # its advice is for a task that runs the plan
        raise BerthError("stale_plan", f"{conflicts}\nMake a new one, or give none to see the site as it is.") from None
    return of_decision(replace(decision, draft=draft))


def _left_behind(decision: Decision, plan: Plan) -> tuple[Vm, ...]:
    """The VMs that a drain leaves to HA. Any other for which it has neither a step nor a blocker came later."""
    draft = decision.draft
    named = {step.vm_id for step in plan.steps} | {blocker.vm_id for blocker in plan.blockers}
    left = [vm for vm in draft.fleet.vms_on(draft.draining) if vm.id not in named]
    left = [vm for vm in left if vm.running or vm.marks.stopped_for != vm.host]
    if late := [vm for vm in left if not (vm.moved_by_platform or vm.mobility.preferred_tiers)]:
        raise stale([f"it has no step for {vm.name}, which is on {vm.host}" for vm in late])
    return tuple(left)


def _left_to_platform(vm: Vm) -> str:
    return f"{vm.name} is left to HA, and is drawn on {vm.host}: the plan does not say where it goes"


def _ready(fleet: Fleet, names: set[str | None]) -> dict[str, Host]:
    return {name: replace(host, pending=False) if name in names else host for name, host in fleet.hosts.items()}


def _with_freed_slots(before: Fleet, after: Fleet, policy: Policy) -> Fleet:
    """Planners count on no slot that a plan frees. Once a VM has left, one of its own type is free at the least."""
    freed: dict[str, Counter[str]] = {}
    for vm in before.vms.values():
        host, later = after.hosts.get(vm.host), after.vms.get(vm.id)
        gone = later is None or later.host != vm.host
        uncredited = gone and host and not capacity_of(host).tracks_guests
        if uncredited and host and vm.instance_type and takes_room(before, policy, vm):
            freed.setdefault(host.name, Counter(free_slots(host)))[vm.instance_type] += 1
    return after.with_hosts(replace(after.hosts[name], slots=dict(slots)) for name, slots in freed.items())


def _state(fleet: Fleet, policy: Policy, slots: Slots) -> State:
    return State(fleet, occupancies(fleet, policy, slots), violations(fleet, policy), hosts_at_risk(fleet, policy))
