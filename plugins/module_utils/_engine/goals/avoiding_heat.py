"""Lets a drain and new VMs avoid hot hosts, as long as that costs nothing that matters more."""

from __future__ import annotations

from dataclasses import replace

from ..model import Fleet
from ..model.policy import Policy
from ..plan.draft import Draft
from ..steps import AddHost
from .drain.goal import Drain
from .goal import Goal
from .place import Place


def chooses_hosts(goal: Goal, fleet: Fleet) -> bool:
    """Whether the hosts' load bears on this goal, and so is worth reading."""
    if isinstance(goal, Place):
        return bool(goal.to_create(fleet))
    return isinstance(goal, Drain) and bool(fleet.vms_on(goal.hosts))


def drafted(goal: Goal, fleet: Fleet, policy: Policy) -> Draft:
    """The goal's draft. Heat changes the order in which hosts fill, and no search is complete.

    So a draft that does any harm is held against the one that knows nothing of heat.
    """
    if not fleet.heat:
        return goal.draft(fleet, policy)
    unaware = replace(fleet, heat={})
    matters = policy.strategy == "coolest" or any(one.hot for one in fleet.heat.values())
    if not (matters and chooses_hosts(goal, fleet)):
        return goal.draft(unaware, policy)
    aware = goal.draft(fleet, policy)
    return min(aware, goal.draft(unaware, policy), key=_harm) if any(_harm(aware)) else aware


def _harm(draft: Draft) -> tuple[int, ...]:
    """The warnings include those of VMs that share a host and should not."""
    steps = draft.steps
    return (
        len(draft.blockers),
        sum(step.harm is not None for step in steps),
        sum(isinstance(step, AddHost) for step in steps),
        len(draft.warnings),
        sum(step.is_optional_move for step in steps),
    )
