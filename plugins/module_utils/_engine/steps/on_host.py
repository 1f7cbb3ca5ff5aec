"""What the actions on a host share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

from ..model import Host
from .step import Now, Step
from .terms import Terms


@dataclass(frozen=True, kw_only=True)
class HostStep(Step):
    is_gate: ClassVar[bool] = False  # whether all later steps that touch the host wait for it

    host: str = field()

    def describe(self) -> str:
        return f"{self.host}: {self.action}"

    def host_after(self, terms: Terms, host: Host) -> Host | None:
        """The host as the step leaves it, or None if it is gone."""
        return host

    def is_done(self, now: Now) -> bool:
        host = now.terms.fleet.hosts.get(self.host)
        return self.host in now.terms.fleet.released if host is None else self._is_done_to(host, now)

    def _is_done_to(self, host: Host, now: Now) -> bool:
        return not now.asks_for(self.subject, self.action)

    def has_an_effect(self, terms: Terms) -> bool:
        host = terms.fleet.hosts.get(self.host)
        return host is not None and self._would_change(host, terms)

    def _would_change(self, host: Host, terms: Terms) -> bool:
        return True
