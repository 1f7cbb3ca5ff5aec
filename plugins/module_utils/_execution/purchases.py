"""What one run has bought and been refused, and what follows from that for its next plan.

Hosts are added before any other step, and then the run plans again. So a refusal costs no half-made batch, and
no VM is ever sent to a host whose slots are a guess.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._engine.decide import Decision
from .._engine.errors import BerthError
from .._engine.goals.hosts.host_steps import hosts_to_learn_from
from .._engine.model import Fleet
from .._engine.model.offer import Offer
from .._engine.saved import without_done
from .._engine.steps import AddHost, AwaitHost, ReleaseHost, Step
from .executor import Report

Order = tuple[str | None, str | None]  # an offer, and a zone


class Purchases:
    def __init__(self, offers: Sequence[Offer]) -> None:
        self.offers = tuple(offers)
        self.bought: dict[str, Order] = {}
        self._refused: dict[Order, str] = {}

    def informed(self, fleet: Fleet) -> Fleet:
        if not (self.offers or self._refused):
            return fleet
        return replace(fleet, offers=self.offers, sold_out=frozenset(self._refused))

    def next_steps(self, decision: Decision) -> list[Step]:
        """The hosts to add now. Of a kind whose slots are not known, that is one alone, which is also waited for."""
        teachers = hosts_to_learn_from(decision.draft.fleet, without_done(decision.draft.steps, decision.done))
        getting = [step for step in decision.to_run if isinstance(step, AddHost | AwaitHost)]
        first = [step for step in getting if step.host in {host.name for host in teachers}]
        return [replace(step, after=()) for step in first or getting if first or isinstance(step, AddHost)]

    def note(self, reports: Sequence[Report]) -> None:
        for report in reports:
            if not isinstance(report.step, AddHost):
                continue
            order = (report.step.offer, report.step.zone)
            if report.state == "refused":
                self._refused[order] = str(report.error)
            elif report.state == "done":
                self.bought[report.step.host] = order

    def gives_up_on_something(self, decision: Decision) -> bool:
        """A plan that has no use for a new host, or has lost it, and orders its like again, would go on doing so."""
        draft = decision.draft
        usable = {name for name, host in draft.fleet.hosts.items() if not host.failed}
        usable -= {step.host for step in draft.steps if isinstance(step, ReleaseHost)}
        in_vain = {order for name, order in self.bought.items() if name not in usable} - self._refused.keys()
        again = in_vain & {(step.offer, step.zone) for step in decision.to_run if isinstance(step, AddHost)}
        self._refused |= dict.fromkeys(again, "the host that came was of no use")
        return bool(again)

    @property
    def refusals(self) -> list[str]:
        return [
            f"no host of {offer} was to be had in {zone}: {why}" for (offer, zone), why in sorted(self._refused.items())
        ]

    def explained(self, shortfall: BerthError) -> BerthError:
        return BerthError("no_capacity", "\n".join([str(shortfall), *self.refusals])) if self._refused else shortfall
