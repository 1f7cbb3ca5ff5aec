"""Finds a host for each bundle of VMs: greedily, and with a solver where that may not be the best answer."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property

from ..fit.assignments import (
    Bundle,
    Consents,
    Landed,
    agreed,
    book,
    bundle_refusals,
    left_over,
    no_consents,
    planes_of,
    unbook,
)
from ..fit.fit_key import FitKey
from ..fit.ledger import Ledger
from ..model import NO_NAMES, Host, Names
from .consolidate import consolidated, may_consolidate
from .index import HostIndex
from .packing.solver import fit_all
from .solver_input import SolverInput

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
    first, held = bundle[0], bundle[0].held
    if len(bundle) == 1:
        return not first.running, not first.rules.control_plane, -held.memory, -held.cpu, first.name, first.id
    return (
        not any(vm.running for vm in bundle),
        not any(vm.rules.control_plane for vm in bundle),
        -sum(vm.held.memory for vm in bundle),
        -sum(vm.held.cpu for vm in bundle),
        first.name,
        first.id,
    )


def assign(ledger: Ledger, bundles: Sequence[Bundle], consents: Consents = no_consents) -> Landed:
    """Hosts for as many bundles as the search can place. They are left booked in the ledger."""
    return _Search(ledger, consents, list(ledger.fleet.hosts.values())).booked(sorted(bundles, key=hardest_first))


def search(
    ledger: Ledger, bundles: Sequence[Bundle], consents: Consents, hosts: Sequence[Host] | None = None
) -> Landed:
    """The same without booking them, among some hosts or all of the fleet's."""
    among = list(ledger.fleet.hosts.values()) if hosts is None else hosts
    return _Search(ledger, consents, among).run(sorted(bundles, key=hardest_first))


class _Search:
    """Every method leaves the ledger as it found it, unless it says otherwise."""

    def __init__(self, ledger: Ledger, consents: Consents, hosts: Sequence[Host]) -> None:
        self.ledger = ledger
        self.hosts = hosts
        self.consents = consents
        self.ways: dict[str, Sequence[Names]] = {}

    def run(self, bundles: list[Bundle]) -> Landed:
        first = self._first_pass(bundles)
        unbook(self.ledger, first)
        return self._improved(bundles, first)

    def booked(self, bundles: list[Bundle]) -> Landed:
        """Like `run`, but it leaves them booked, which saves the usual case two passes."""
        first = self._first_pass(bundles)
        if len(first) == len(bundles) and not (self.ledger.policy.strategy == "pack" and may_consolidate(first)):
            return first
        unbook(self.ledger, first)
        book(self.ledger, best := self._improved(bundles, first))
        return best

    def _first_pass(self, bundles: list[Bundle]) -> Landed:
        """Each bundle may do only the harm that it would need if it were alone. They are left booked."""
        harmless = self.consents is no_consents
        self.ways = {bundle[0].id: WAYS[:1] if harmless else self._gentlest_ways(bundle) for bundle in bundles}
        return self._land_in_turn(bundles, self.ledger.policy.strategy)

    def _improved(self, bundles: list[Bundle], first: Landed) -> Landed:
        best = self._best(bundles, first)
        if len(best) == len(bundles):
            return best
        permitted = {bundle[0].id: self._permitted_ways(bundle) for bundle in bundles}
        if all(len(ways) == len(self.ways[id]) for id, ways in permitted.items()):
            return best
        self.ways = dict(permitted)
        afresh = self._best(bundles, self._greedy(bundles, self.ledger.policy.strategy))
        return max(self._topped_up(best, bundles), afresh, key=_worth)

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

    def _unless_hopeless(self, index: HostIndex, bundle: Bundle, homeless: set[Hashable]) -> Host | None:
        """Its first choice, unless a bundle like it has found no host. Hosts only fill up, so nor would this one."""
        if homeless and self._likeness(bundle) in homeless:
            return None
        if (host := self._first_choice(index, bundle)) is None:
            homeless.add(self._likeness(bundle))
        return host

    def _likeness(self, bundle: Bundle) -> Hashable:
        return self._fit_key.of_bundle(bundle, self.consents), *self.ways[bundle[0].id]

    @cached_property
    def _fit_key(self) -> FitKey:
        return FitKey(self.ledger)

    def _index(self, bundles: Sequence[Bundle], strategy: str) -> HostIndex:
        return HostIndex(self.ledger, self.hosts, [vm for bundle in bundles for vm in bundle], strategy)

    def _greedy(self, bundles: list[Bundle], strategy: str) -> Landed:
        found = self._land_in_turn(bundles, strategy)
        unbook(self.ledger, found)
        return found

    def _land_in_turn(self, bundles: list[Bundle], strategy: str) -> Landed:
        """They are left booked."""
        index, found = self._index(bundles, strategy), []
        homeless: set[Hashable] = set()
        for bundle in bundles:
            if host := self._unless_hopeless(index, bundle, homeless):
                found.append((bundle, host))
                book(self.ledger, found[-1:])
                index.changed(host)
        return found

    def _best(self, bundles: list[Bundle], best: Landed) -> Landed:
        """What the solvers make of a greedy pass."""
        strategy = self.ledger.policy.strategy
        if left := left_over(bundles, best):
            index = self._index(left, strategy)
            homeless: set[Hashable] = set()
            hopeless = {bundle[0].id for bundle in left if not self._unless_hopeless(index, bundle, homeless)}
            if len(hopeless) < len(left):
                best = self._fuller([bundle for bundle in bundles if bundle[0].id not in hopeless], best)
        shares = any("colocate" in way for ways in self.ways.values() for way in ways)
        return consolidated(self.ledger, self.hosts, best, self.consents) if strategy == "pack" and not shares else best

    def _fuller(self, bundles: list[Bundle], best: Landed) -> Landed:
        """More of the bundles than the greedy pass placed, with control planes still spread if that can be."""
        numbers = SolverInput(self.ledger, self.hosts, (vm for bundle in bundles for vm in bundle))
        if any(map(planes_of, bundles)) and len(apart := self._solved(numbers, bundles, [], True)) == len(bundles):
            return apart
        start = best
        if self.ledger.policy.strategy != "pack" and len(bundles) - len(best) > _FEW_LEFT_OVER:
            start = max(best, self._greedy(bundles, "pack"), key=_worth)
        return start if len(start) == len(bundles) else max(start, self._solved(numbers, bundles, start), key=_worth)

    def _solved(self, numbers: SolverInput, bundles: list[Bundle], start: Landed, spreading: bool = False) -> Landed:
        harm = {vm.id: NO_NAMES.union(*self.ways[one[0].id]) & self.consents(vm) for one in bundles for vm in one}
        items = [numbers.item(one, lambda vm: harm[vm.id], planes_of(one) if spreading else ()) for one in bundles]
        begun = {bundle[0].id: numbers.places[host.name] for bundle, host in start}
        places = fit_all(numbers.problem(items), [begun.get(bundle[0].id) for bundle in bundles], self.ledger.effort)
        proposed = [(one, self.hosts[place]) for one, place in zip(bundles, places, strict=True) if place is not None]
        return self._topped_up(agreed(self.ledger, proposed, lambda vm: harm[vm.id]), bundles)


def _worth(found: Landed) -> tuple[int, int]:
    vms = [vm for bundle, _ in found for vm in bundle]
    return sum(vm.running for vm in vms), len(vms)
