"""Makes a resize's blockers name only what would help, by planning the blocked VMs again with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from ...fit.room_settings import advice_on, looser_settings
from ...model import Fleet, Names
from ...model.policy import Policy
from ...plan.draft import Draft
from ...plan.effects import fleet_after
from ...steps import Blocker
from .growing import Growing, grown

_MOST_TRIED = 20  # each is a search of its own
_RESTART = frozenset({"restart", "erase_local_disks"})


def with_advice(draft: Draft) -> Draft:
    """For a finished draft. Each VM is tried alone, on the fleet as the plan leaves it."""
    curable = (one for one in draft.blockers if one.reason in ("needs_restart", "no_room"))
    if not (tried := [one for one in curable if one.vm_id in draft.new_sizes][:_MOST_TRIED]):
        return draft
    fleet = fleet_after(draft, draft.steps)
    settings = cache(lambda: looser_settings(replace(fleet, offers=()), draft.policy))

    def advised(blocker: Blocker) -> Blocker:
        def attempt(fleet: Fleet, policy: Policy, allow: Names) -> Growing:
            goals = {id: size for id, size in draft.new_sizes.items() if id == blocker.vm_id}
            return grown(Draft(fleet, policy, allow=draft.allow | allow, new_sizes=goals))

        if blocker.reason == "needs_restart":
            return _of_a_restart(blocker, lambda allow: attempt(fleet, draft.policy, allow))
        lines = advice_on(settings(), lambda one: not attempt(one.fleet, one.policy, frozenset()).blockers)
        return replace(blocker, message=". ".join([blocker.message, *lines]))

    return replace(draft, blockers=tuple(advised(one) if one in tried else one for one in draft.blockers))


def _of_a_restart(blocker: Blocker, attempt: Callable[[Names], Growing]) -> Blocker:
    """If no consent would get the VM anything, the blocker is the one that would then be left."""
    if (restarted := attempt(_RESTART)).steps or not restarted.blockers:
        return blocker
    if (regardless := attempt(_RESTART | {"lose_quorum"})).steps or not regardless.blockers:
        also = "It would cost its control plane the majority, so it takes `lose_quorum` as well"
        return replace(blocker, message=f"{blocker.message}. {also}")
    return regardless.blockers[0]
