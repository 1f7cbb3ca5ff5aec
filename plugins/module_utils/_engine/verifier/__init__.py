"""Replays a plan against the fleet, in every order that its `after` lists permit.

It shares the model, the steps' effects and the arithmetic of capacity and quorum with the planners. It shares neither
their rules of fit nor their search, so a fault in those is caught here. For each step it counts every arrival not
ordered after it, and credits only departures ordered before it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..steps import Step, Terms
from .actions import CHECKS, actions
from .arrivals import arrivals
from .hosts import cordons, purchases, readiness, releases
from .neighbours import separation, togetherness
from .quorums import quorums
from .replay import Replay, fault
from .room import room

_PROMISES = (actions, arrivals, room, separation, togetherness, quorums, readiness, cordons, purchases, releases)


def faults(terms: Terms, steps: Sequence[Step], done: Collection[int] = ()) -> list[str]:
    """Every way in which the steps that are not yet done would break a promise. Empty for a safe plan."""
    if malformed := list(_malformations(steps)):
        return malformed
    replay = Replay(terms, steps, done)
    if unmatched := [found for step in replay.pending for found in replay.record(step)]:
        return unmatched
    return list(dict.fromkeys(found for check in _PROMISES for found in check(replay)))


def _malformations(steps: Sequence[Step]) -> Iterator[str]:
    seen: set[int] = set()
    for step in steps:
        if not CHECKS.knows(step):
            yield fault(step, f"the verifier has no check for the action `{step.action}`")
        if step.id in seen:
            yield fault(step, "its id is used twice")
        if not seen.issuperset(step.after):
            yield fault(step, "it waits for a step that is not listed before it")
        seen.add(step.id)
