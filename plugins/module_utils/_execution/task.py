"""What a module asks of a run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .._engine.decide import Saved
from .._engine.errors import BerthError
from .._engine.formats.plans import Plan
from .._engine.goals.goal import Goal
from .._engine.model import Fleet
from .._engine.model.offer import Offer
from .._engine.model.request import Request


@dataclass(frozen=True)
class Task:
    goal: Goal
    purpose: str  # names this run to others who wait for the lease
    requests: Mapping[str, Request] = field(default_factory=dict)
    offers: Sequence[Offer] = ()
    all_or_nothing: bool = True
    add_hosts_only: bool = False
    patient: bool = False  # it waits for the passing locks of the goal's own VMs
    saved: Saved | None = None
    check_mode: bool = False
    concurrency: int = 4
    wait_timeout: float = 3600
    lease_wait: float = 600
    vet: Callable[[Fleet], None] = lambda _: None  # refuses the task's input, by the site as it is first read


def refusal(plan: Plan, all_or_nothing: bool) -> BerthError | None:
    """Why a plan may not run. A blocked host stops it whatever `all_or_nothing` says."""
    if not any(all_or_nothing or blocker.vm is None for blocker in plan.blockers):
        return None
    only_new_vms = all(blocker.host is None for blocker in plan.blockers)
    return BerthError("no_fit" if only_new_vms else "blocked", "\n".join(blocker.message for blocker in plan.blockers))
