"""Finds a host for each bundle of VMs: greedily, and with a solver where that may not be the best answer."""

from __future__ import annotations

from collections.abc import Sequence

from .index import HostIndex
from .landing import Bundle, Consents, Landed, agreed, book, bundle_refusals, left_over, no_consents, planes_of, unbook
from .ledger import Ledger
from .model import NO_NAMES, Host, Names
from .numbers import Numbers
from .solvers.packing import fit_all
from .tightening import tightened

__all__ = [
    "Bundle",
    "Consents",
    "Landed",
    "assign",
    "book",
    "bundle_refusals",
    "hardest_first",
    "left_over",
    "no_consents",
    "planes_of",
    "search",
    "unbook",
]

# Ways to land a VM, least harmful first.
WAYS: tuple[Names, ...] = (
    NO_NAMES,
    frozenset({"restart"}),
    frozenset({"colocate"}),
    frozenset({"restart", "colocate"}),
)

# With more left over, a packed start is nearer to an answer than one that is spread out.
_FEW_LEFT_OVER = 3


def hardest_first(bundle: Bundle) -> tuple[bool, bool, int, int, str, str]:
    return (
        not any(vm.running for vm in bundle),
        not any(vm.rules.control_plane for vm in bundle),
        -sum(vm.memory for vm in bundle),
        -sum(vm.cpu for vm in bundle),
        bundle[0].name,
        bundle[0].id,
    )


def assign(ledger: Ledger, bundles: Sequence[Bundle], consents: Consents = no_consents) -> Landed:
    """Hosts for as many bundles as the search can place. They are left booked in the ledger."""
    found = search(ledger, bundles, consents)
    book(ledger, found)
    return found


def search(
    ledger: Ledger, bundles: Sequence[Bundle], consents: Consents, hosts: Sequence[Host] | None = None
) -> Landed:
    """The same without booking them, among some hosts or all of the fleet's."""
    among = list(ledger.fleet.hosts.values()) if hosts is None else hosts
    return _Search(ledger, consents, among).run(sorted(bundles, key=hardest_first))


class _Search:
    """Every method leaves the ledger as it found it."""

    def __init__(self, ledger: Ledger, consents: Consents, hosts: Sequence[Host]) -> None:
        self.ledger = ledger
        self.hosts = hosts
        self.consents = consents
        self.ways: dict[str, Sequence[Names]] = {}

    def run(self, bundles: list[Bundle]) -> Landed:
        # First each bundle may do only the harm that it would need if it were alone.
        if self.consents is no_consents:
            self.ways = dict.fromkeys((bundle[0].id for bundle in bundles), WAYS[:1])
            return self._best(bundles)
        self.ways = {bundle[0].id: self._gentlest_ways(bundle) for bundle in bundles}
        best = self._best(bundles)
        permitted = {bundle[0].id: self._permitted_ways(bundle) for bundle in bundles}
        if len(best) < len(bundles) and permitted != self.ways:
            self.ways = dict(permitted)
            best = max(self._topped_up(best, bundles), self._best(bundles), key=_worth)
        return best

    def _topped_up(self, found: Landed, bundles: list[Bundle]) -> Landed:
        """What was found, and whatever else still fits around it."""
        book(self.ledger, found)
        more = self._greedy(left_over(bundles, found), self.ledger.policy.strategy)
        unbook(self.ledger, found)
        return found + more

    def _permitted_ways(self, bundle: Bundle) -> list[Names]:
        granted = NO_NAMES.union(*map(self.consents, bundle))
        return [way for way in WAYS if way <= granted]

    def _gentlest_ways(self, bundle: Bundle) -> list[Names]:
        ways = self._permitted_ways(bundle)
        for count, way in enumerate(ways[:-1], start=1):
            if any(self._fits(bundle, host, way) for host in self.hosts):
                return ways[:count]
        return ways

    def _fits(self, bundle: Bundle, host: Host, way: Names) -> bool:
        consents = (lambda vm: way & self.consents(vm)) if way else no_consents
        return not bundle_refusals(self.ledger, bundle, host, consents)

    def _first_choice(self, index: HostIndex, bundle: Bundle) -> Host | None:
        for way in self.ways[bundle[0].id]:
            for host in index.best_first(bundle):
                if self._fits(bundle, host, way):
                    return host
        return None

    def _index(self, bundles: Sequence[Bundle], strategy: str) -> HostIndex:
        return HostIndex(self.ledger, self.hosts, [vm for bundle in bundles for vm in bundle], strategy)

    def _greedy(self, bundles: list[Bundle], strategy: str) -> Landed:
        index, found = self._index(bundles, strategy), []
        for bundle in bundles:
            if host := self._first_choice(index, bundle):
                found.append((bundle, host))
                book(self.ledger, found[-1:])
                index.changed(host)
        unbook(self.ledger, found)
        return found

    def _best(self, bundles: list[Bundle]) -> Landed:
        strategy = self.ledger.policy.strategy
        best = self._greedy(bundles, strategy)
        if left := left_over(bundles, best):
            index = self._index(left, strategy)
            hopeless = {bundle[0].id for bundle in left if not self._first_choice(index, bundle)}
            if len(hopeless) < len(left):
                best = self._fuller([bundle for bundle in bundles if bundle[0].id not in hopeless], best)
        shares = any("colocate" in way for ways in self.ways.values() for way in ways)
        return tightened(self.ledger, self.hosts, best, self.consents) if strategy == "pack" and not shares else best

    def _fuller(self, bundles: list[Bundle], best: Landed) -> Landed:
        """More of the bundles than the greedy pass placed, with control planes still spread if that can be."""
        numbers = Numbers(self.ledger, self.hosts, (vm for bundle in bundles for vm in bundle))
        if any(map(planes_of, bundles)) and len(apart := self._solved(numbers, bundles, [], True)) == len(bundles):
            return apart
        start = best
        if self.ledger.policy.strategy != "pack" and len(bundles) - len(best) > _FEW_LEFT_OVER:
            start = max(best, self._greedy(bundles, "pack"), key=_worth)
        return start if len(start) == len(bundles) else max(start, self._solved(numbers, bundles, start), key=_worth)

    def _solved(self, numbers: Numbers, bundles: list[Bundle], start: Landed, spreading: bool = False) -> Landed:
        harm = {vm.id: NO_NAMES.union(*self.ways[one[0].id]) & self.consents(vm) for one in bundles for vm in one}
        items = [numbers.item(one, lambda vm: harm[vm.id], planes_of(one) if spreading else ()) for one in bundles]
        begun = {bundle[0].id: numbers.places[host.name] for bundle, host in start}
        places = fit_all(numbers.problem(items), [begun.get(bundle[0].id) for bundle in bundles], self.ledger.effort)
        proposed = [(one, self.hosts[place]) for one, place in zip(bundles, places, strict=True) if place is not None]
        return self._topped_up(agreed(self.ledger, proposed, lambda vm: harm[vm.id]), bundles)


def _worth(found: Landed) -> tuple[int, int]:
    vms = [vm for bundle, _ in found for vm in bundle]
    return sum(vm.running for vm in vms), len(vms)
