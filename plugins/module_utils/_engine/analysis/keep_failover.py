"""`policy.keep_failover`: new VMs may cost no VM the host that it could start on if its own were lost."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from ..fit.assignments import Bundle, Landed, book, bundle_refusals, no_consents, unbook
from ..fit.fit_key import FitKey
from ..fit.ledger import Ledger
from ..model import NO_NAMES, Fleet, Host, Names, Obstacle, Vm
from ..model.policy import Policy
from ..search.batches import hardest_first
from ..search.index import HostIndex
from .failover import Failover

# Beyond the few best and the few roomiest, another host seldom does better, and each costs a whole check.
_HOSTS_TRIED = 8
_NO_ROOM = Obstacle("no_room", "")  # the fit check has the words for it


def newly_at_risk(fleet: Fleet, policy: Policy, arrivals: Sequence[tuple[Vm, str]]) -> str | None:
    """Judges new VMs whose hosts are chosen, by the same sums as the guard that chooses hosts."""
    today = replace(fleet, hosts={name: host for name, host in fleet.hosts.items() if not host.planned})
    ledger = Ledger(today, policy, (vm for vm, _ in arrivals))
    guard = FailoverGuard(ledger)
    planned = [fleet.hosts[name] for name in sorted({name for _, name in arrivals} - today.hosts.keys())]
    for host in planned:
        ledger.open(host)
    ledger.take_in(planned)
    landed: Landed = [((vm,), fleet.hosts[name]) for vm, name in arrivals]
    book(ledger, landed)
    return guard.broken_by(landed)


def lost_anyway(ledger: Ledger) -> Names:
    """The ids of the VMs that would find no host as things are. Their neighbours keep their protection."""
    lost = NO_NAMES
    # The search is not complete, so the rest must be seen to fit without them.
    while True:
        failover = Failover(ledger, lost_anyway=lost)
        if not (more := {vm.id for name in ledger.fleet.hosts for vm in failover.left_without_host(name)}):
            return lost
        lost |= more


class FailoverGuard:
    """Made before the new VMs are booked."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._lost_anyway = lost_anyway(ledger)
        self.refused: dict[str, Obstacle] = {}  # by the id of a bundle's first VM

    def broken_by(self, landed: Landed) -> str | None:
        """The first host that these booked VMs put at risk."""
        return self._endangered(Failover(self._ledger, landed, (), self._lost_anyway), [host for _, host in landed])

    def kept(self, landed: Landed, crowded_out: Sequence[Bundle] = ()) -> Landed:
        """The same VMs, booked as they are or on other hosts, less those that would break N+1 anywhere.

        The VMs that had found no host get the room that this leaves.
        """
        if self.broken_by(landed) is None:
            return landed
        unbook(self._ledger, landed)
        bundles = sorted((bundle for bundle, _ in landed), key=hardest_first)
        bundles += sorted(crowded_out, key=hardest_first)
        # Hosts that are filled up are the hardest to lose, so an even spread is the likeliest to do for all.
        attempts = []
        for strategy in dict.fromkeys((self._ledger.policy.strategy, "spread")):
            attempts.append(self._one_by_one(bundles, strategy))
            if not attempts[-1][1]:
                break
        kept, refused = min(attempts, key=lambda attempt: len(attempt[1]))
        self.refused = {id: why for id, why in (self.refused | refused).items() if why is not _NO_ROOM}
        book(self._ledger, kept)
        return self.kept(kept) if self._dropped_idle_purchases(kept) else kept

    def _dropped_idle_purchases(self, kept: Landed) -> bool:
        """A planned host that no VM goes to is never added, and so can absorb no loss."""
        fleet, used = self._ledger.fleet, {host.name for _, host in kept}
        hosts = {name: host for name, host in fleet.hosts.items() if not host.planned or name in used}
        self._ledger.fleet = replace(fleet, hosts=hosts)
        return len(hosts) < len(fleet.hosts)

    def _one_by_one(self, bundles: Sequence[Bundle], strategy: str) -> tuple[Landed, dict[str, Obstacle]]:
        failover = Failover(self._ledger, (), bundles, self._lost_anyway)
        kept: Landed = []
        refused: dict[str, Obstacle] = {}
        failed: dict[tuple[object, ...], Obstacle] = {}
        key, hosts = FitKey(self._ledger), list(self._ledger.fleet.hosts.values())
        indexes = [HostIndex(self._ledger, hosts, (), one) for one in dict.fromkeys((strategy, "spread"))]
        for bundle in bundles:
            shape = (key.of_bundle(bundle), *(vm.rules for vm in bundle))
            outcome = failed.get(shape) or self._land(failover, bundle, indexes)
            if isinstance(outcome, Host):
                kept.append((bundle, outcome))
                for index in indexes:
                    index.changed(outcome)
            else:
                refused[bundle[0].id] = failed[shape] = outcome
        unbook(self._ledger, kept)
        return kept, refused

    def _land(self, failover: Failover, bundle: Bundle, indexes: Sequence[HostIndex]) -> Host | Obstacle:
        message = None
        for tried, host in enumerate(self._candidates(bundle, indexes)):
            book(self._ledger, [(bundle, host)])
            failover.enter(bundle, host)
            if (lost := self._endangered(failover, [host])) is None:
                return host
            if not tried:
                left = ", ".join(failover.stranded(lost)[:5])
                message = f"on {host.name}, the loss of {lost} would leave {left} without a host; others do no better"
            unbook(self._ledger, [(bundle, host)])
            failover.withdraw(host)
        return Obstacle("failover", f"{message} (`policy.keep_failover`)") if message else _NO_ROOM

    def _candidates(self, bundle: Bundle, indexes: Sequence[HostIndex]) -> list[Host]:
        found: dict[str, Host] = {}
        for hosts in (index.best_first(bundle) for index in indexes):
            fitting = (host for host in hosts if not bundle_refusals(self._ledger, bundle, host, no_consents))
            found |= {host.name: host for host in islice(fitting, _HOSTS_TRIED)}
        return list(found.values())

    def _endangered(self, failover: Failover, likeliest: Sequence[Host]) -> str | None:
        names = dict.fromkeys([*(host.name for host in likeliest), *self._ledger.fleet.hosts])
        return next((name for name in names if not failover.absorbs(name)), None)
