"""Decides on a stage in the middle of a saved drain or restore from a read of only what it touches.

With move hooks each VM is a task of its own. Reading every host and every VM of the plan for each would cost the square
of the plan's length. Whatever is unusual is left to the full read, and so is the last stage, which gives the verdict.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._engine.decide import Decision, decide
from .._engine.errors import BerthError, certain
from .._engine.goals.drain.goal import Drain
from .._engine.goals.scope import Scope
from .._engine.model import Fleet, Vm
from .._engine.model.policy import Policy
from .._engine.steps import CordonHost, MoveVm, StartVm, Step, StopVm, TagVm, UncordonHost
from .._providers.interface import Provider
from .survey import Survey, survey
from .task import Task

_ON_ONE_VM = (MoveVm, StartVm, StopVm)


def stage_of(task: Task, policy: Policy) -> Sequence[Step]:
    """The task's steps, if they may be such a stage. N+1 is judged from every VM."""
    saved = task.saved
    if not (saved and saved.only_steps and task.patient) or task.check_mode or task.offers or policy.keep_failover:
        return ()
    steps = [step for step in saved.plan.steps if step.id in saved.only_steps]
    plain = all(isinstance(step, (*_ON_ONE_VM, CordonHost, UncordonHost, TagVm)) for step in saved.plan.steps)
    on_vms = all(isinstance(step, _ON_ONE_VM) and not step.finishes_a_move for step in steps)
    return steps if plain and (on_vms or begins_a_drain(steps)) else ()


def begins_a_drain(steps: Sequence[Step]) -> bool:
    """Such a stage has the whole plan checked in its first look, and under the lease only its own hosts."""
    return all(isinstance(step, CordonHost) for step in steps)


def decide_stage(
    provider: Provider, policy: Policy, task: Task, scope: Scope, steps: Sequence[Step]
) -> tuple[Survey, Decision] | None:
    """None if it takes a full read to decide, or to say what is wrong."""
    ids = {step.vm_id for step in steps}
    touched = frozenset(host for step in steps for host in (step.host, step.source, step.target) if host)

    def to_inspect(fleet: Fleet) -> list[Vm]:
        return [vm for vm in fleet.vms.values() if vm.id in ids]

    sources = touched.difference(step.target for step in steps)
    scope = replace(scope, only_hosts=touched, no_arrivals=sources)
    scope = replace(scope, storage_cluster=scope.storage_cluster and begins_a_drain(steps))
    found = survey(provider, policy, scope, to_inspect, task.goal.covers)
    # A majority is never counted from figures that are seconds old.
    counts = any(step.harm for step in steps) and any(vm.rules.control_plane for vm in to_inspect(found.fleet))
    if counts or found.pending.by_vm or found.pending.void:
        return None
    goal = replace(task.goal, explains=False) if isinstance(task.goal, Drain) else task.goal
    try:
        decision = decide(found.fleet, policy, goal, replace(certain(task.saved), narrow=True))
    except BerthError:
        return None
    return None if decision.ends_the_plan else (found, decision)
