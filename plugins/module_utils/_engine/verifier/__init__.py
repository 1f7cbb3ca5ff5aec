"""Replays a plan against the fleet, in every order that its `after` lists permit.

It shares the model with the planners, and neither their fit check nor their search: a fault in one is caught by
the other. For each step it counts every arrival not ordered after it, and credits only departures ordered before it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..plan.draft import Draft, Step
from .actions import actions
from .arrivals import arrivals
from .hosts import cordons, purchases, readiness, releases
from .neighbours import separation, togetherness
from .quorums import quorums
from .replay import Replay, fault
from .room import room

_CHECKS = (actions, arrivals, room, separation, togetherness, quorums, readiness, cordons, purchases, releases)


def faults(draft: Draft, steps: Sequence[Step], done: Collection[int] = ()) -> list[str]:
    """Every way in which the steps that are not yet done would break a promise. Empty for a safe plan."""
    if malformed := list(_numbering_faults(steps)):
        return malformed
    replay = Replay(draft, steps)
    if unmatched := [found for step in steps if step.id not in done for found in replay.record(step)]:
        return unmatched
    return list(dict.fromkeys(found for check in _CHECKS for found in check(replay)))


def _numbering_faults(steps: Sequence[Step]) -> Iterator[str]:
    seen: set[int] = set()
    for step in steps:
        if step.id in seen:
            yield fault(step, "its id is used twice")
        if not seen.issuperset(step.after):
            yield fault(step, "it waits for a step that is not listed before it")
        seen.add(step.id)
