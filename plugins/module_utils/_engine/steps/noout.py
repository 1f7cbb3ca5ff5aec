"""The action `noout`: takes or gives up one owner's hold on Ceph's flag of that name."""

from __future__ import annotations

from dataclasses import dataclass

from .step import Now, Step
from .terms import Terms


@dataclass(frozen=True)
class Noout:
    """The flag, and the owners for whom Berth has set it."""

    on: bool
    owners: frozenset[str]

    def after(self, owner: str, wanted: bool) -> Noout:
        if self.on and not self.owners:  # somebody else's
            return self
        # Whoever cleared the flag by hand ended every hold on it.
        owners = self.owners if self.on else frozenset()
        owners = owners | {owner} if wanted else owners - {owner}
        return Noout(bool(owners), owners)

    def describe(self) -> str:
        if not self.on:
            return "noout is not set"
        return f"noout is set for {', '.join(sorted(self.owners))}" if self.owners else "noout is set, but not by Berth"


@dataclass(frozen=True, kw_only=True)
class SwitchNoout(Step):
    """It is planned and run under one lease, from a fresh look at the flag, and so is never saved."""

    action = "noout"
    is_stored = False

    owner: str
    wanted: bool
    before: Noout

    @property
    def outcome(self) -> Noout:
        return self.before.after(self.owner, self.wanted)

    @property
    def is_needed(self) -> bool:
        return self.outcome != self.before

    def describe(self) -> str:
        return f"{'set' if self.wanted else 'clear'} noout for {self.owner}"

    def is_done(self, now: Now) -> bool:
        return not self.is_needed

    def has_an_effect(self, terms: Terms) -> bool:
        return self.is_needed
