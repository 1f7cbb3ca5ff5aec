"""What the steps that add, change and release hosts do. A host costs money, so each order has an intent."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from .._engine.errors import BerthError
from .._engine.model import Host
from .._engine.plan.draft import Draft, Step
from .._providers.common.failures import IdTaken, NoEffect, SoldOut
from .._providers.interface import Market, Records
from .intents import Intent

MARKET_ACTIONS = ("add_host", "update_host", "release_host")
_Failures = type[NoEffect] | tuple[type[NoEffect], ...]


class HostActions:
    def __init__(self, market: Market, records: Records, draft: Draft, unanswered: Sequence[Intent]) -> None:
        self.names: dict[str, str] = {}  # of the hosts that were added, by their names in the plan
        self._market = market
        self._records = records
        self._draft = draft
        self._unanswered = list(unanswered)
        self._lock = threading.Lock()

    def run(self, step: Step) -> None:
        host = self._draft.fleet.hosts[step.host or ""]
        if step.action == "add_host":
            self.names[host.name] = self._add(step, host)
        elif step.action == "update_host":
            self._market.update(host, self._draft.new_hosts[host.name])
        else:
            self._market.release(host)

    def _add(self, step: Step, host: Host) -> str:
        intent = Intent.to_add(step, host)
        # An earlier run's order may have got through unseen. Under its token, this one cannot buy a second host.
        if (earlier := self._take_over(intent)) and (name := self._order_again(earlier, host)):
            return name
        self._records.create(intent.record_name, intent.content)
        return self._order(intent, host, NoEffect)

    def _order_again(self, earlier: Intent, host: Host) -> str | None:
        """A failure that says nothing of the first order, such as a refused login, leaves its intent."""
        try:
            return self._order(earlier, host, (SoldOut, IdTaken))
        except IdTaken:  # it got through, and that host has been released since
            return None
        except BerthError as error:
            if error.code != "timeout":
                raise
            way_out = f"An earlier run ordered it; if it was released long ago, delete the record {earlier.record_name}"
            raise BerthError(error.code, f"{error}. {way_out}") from None

    def _take_over(self, intent: Intent) -> Intent | None:
        with self._lock:
            earlier = next(filter(intent.orders_the_same, self._unanswered), None)
            self._unanswered = [one for one in self._unanswered if one is not earlier]
            return earlier

    def _order(self, intent: Intent, host: Host, settled_by: _Failures) -> str:
        try:
            name = self._market.allocate(host, intent.token)
        except settled_by:
            self._records.delete(intent.record_name)
            raise
        self._records.delete(intent.record_name)
        return name
