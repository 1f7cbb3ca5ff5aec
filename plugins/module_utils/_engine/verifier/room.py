"""Whether any permitted order overfills a host or a storage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from operator import itemgetter

from .. import capacity
from ..plan import Step
from .replay import Replay, fault


def room(replay: Replay) -> Iterator[str]:
    takes: dict[capacity.Account, list[tuple[Step, int | Fraction]]] = defaultdict(list)
    gives: dict[capacity.Account, list[tuple[Step, int | Fraction]]] = defaultdict(list)
    for event in replay.events:
        if event.arrives_on is None:
            continue
        host = replay.fleet.hosts[event.arrives_on]
        claim = capacity.claim(replay.fleet, replay.draft.policy, event.vm, host)
        borrowed = capacity.staging_claim(replay.fleet, event.vm, host)
        left = capacity.credit(replay.fleet, replay.draft.policy, event.vm) if event.vm.host else {}
        for book, amounts in ((takes, claim), (takes, borrowed), (gives, borrowed), (gives, left)):
            for account, amount in amounts.items():
                book[account].append((event.step, amount))
    free = capacity.room(replay.fleet, replay.draft.policy)
    for account, arrivals in takes.items():
        if sum(map(itemgetter(1), arrivals)) <= free[account]:
            continue
        for step in (step for step, amount in arrivals if amount):
            taken = sum(amount for other, amount in arrivals if not replay.precedes(step, other))
            given = sum(amount for other, amount in gives[account] if replay.precedes(other, step))
            if taken > free[account] + given:
                yield fault(step, f"it can overfill the {account[0]} of {account[1]}")
