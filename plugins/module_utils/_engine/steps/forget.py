"""The action `forget_host`: deletes every owner's cordon of a host that has left the site."""

from __future__ import annotations

from dataclasses import dataclass, field

from .step import Now, Step
from .terms import Terms


@dataclass(frozen=True, kw_only=True)
class ForgetHost(Step):
    """Unlike a `HostStep`, it names a host that the fleet does not have."""

    action = "forget_host"

    host: str = field()

    def describe(self) -> str:
        return f"{self.host}: {self.action}"

    def is_done(self, now: Now) -> bool:
        return not self.has_an_effect(now.terms)

    def has_an_effect(self, terms: Terms) -> bool:
        return self.host in terms.fleet.stray_cordons
