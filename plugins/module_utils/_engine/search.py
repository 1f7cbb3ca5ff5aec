"""Finds a host for each bundle of VMs: greedily first, then by backtracking up to a fixed amount of work."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from .ledger import Ledger
from .model import NO_NAMES, Host, Names, Vm
from .ranking import ranked
from .rules import Refusal, refusals

Bundle = tuple[Vm, ...]
Consents = Callable[[Vm], Names]

# Ways to land a VM, least harmful first.
WAYS: tuple[Names, ...] = (
    NO_NAMES,
    frozenset({"restart"}),
    frozenset({"colocate"}),
    frozenset({"restart", "colocate"}),
)

# Backtracking stops after this many hosts have been tried. A count, unlike a clock, gives the same plan every time.
WORK_LIMIT = 50_000


def no_consents(vm: Vm) -> Names:
    return NO_NAMES


def hardest_first(bundle: Bundle) -> tuple[bool, bool, int, int, str, str]:
    return (
        not any(vm.running for vm in bundle),
        not any(vm.rules.control_plane for vm in bundle),
        -sum(vm.memory for vm in bundle),
        -sum(vm.cpu for vm in bundle),
        bundle[0].name,
        bundle[0].id,
    )


def bundle_refusals(
    ledger: Ledger, bundle: Bundle, host: Host, consents: Consents, every: bool = False
) -> list[Refusal]:
    """Why a host cannot take a whole bundle: the first reason, or every one. Empty when it can."""
    found: list[Refusal] = []
    landed: list[Vm] = []
    for vm in bundle:
        reasons = refusals(ledger, vm, host, consents(vm))
        found += reasons if every else filter(None, [next(reasons, None)])
        if (found and not every) or vm is bundle[-1]:
            break
        ledger.add(vm, host)
        landed.append(vm)
    for vm in landed:
        ledger.undo_add(vm, host)
    return found


def assign(ledger: Ledger, bundles: Sequence[Bundle], consents: Consents = no_consents) -> list[tuple[Bundle, Host]]:
    """Hosts for as many bundles as the search can place. They are left booked in the ledger."""
    search = _Search(ledger, consents)
    found = search.run(sorted(bundles, key=hardest_first))
    for bundle, host in found:
        search.book(bundle, host)
    return found


class _Search:
    """Every method but `book` leaves the ledger as it found it."""

    def __init__(self, ledger: Ledger, consents: Consents) -> None:
        self.ledger = ledger
        self.consents = consents
        self.work = 0
        self.ways: dict[str, Sequence[Names]] = {}

    def run(self, bundles: list[Bundle]) -> list[tuple[Bundle, Host]]:
        # First each bundle may do only the harm that it would need if it were alone.
        self.ways = {bundle[0].id: self._gentlest_ways(bundle) for bundle in bundles}
        best = self._best(bundles)
        permitted = {bundle[0].id: self._permitted_ways(bundle) for bundle in bundles}
        if len(best) < len(bundles) and permitted != self.ways:
            self.ways = dict(permitted)
            best = max(self._topped_up(best, bundles), self._best(bundles), key=_worth)
        return best

    def book(self, bundle: Bundle, host: Host) -> None:
        for vm in bundle:
            self.ledger.add(vm, host)

    def _unbook(self, bundle: Bundle, host: Host) -> None:
        for vm in bundle:
            self.ledger.undo_add(vm, host)

    def _topped_up(self, found: list[tuple[Bundle, Host]], bundles: list[Bundle]) -> list[tuple[Bundle, Host]]:
        """What was found, and whatever else still fits around it."""
        placed = {bundle[0].id for bundle, _ in found}
        for bundle, host in found:
            self.book(bundle, host)
        more = self._greedy([bundle for bundle in bundles if bundle[0].id not in placed], self.ledger.policy.strategy)
        for bundle, host in found:
            self._unbook(bundle, host)
        return found + more

    def _permitted_ways(self, bundle: Bundle) -> list[Names]:
        granted = NO_NAMES.union(*map(self.consents, bundle))
        return [way for way in WAYS if way <= granted]

    def _gentlest_ways(self, bundle: Bundle) -> list[Names]:
        ways = self._permitted_ways(bundle)
        for count, way in enumerate(ways[:-1], start=1):
            if any(self._fits(bundle, host, way) for host in self.ledger.fleet.hosts.values()):
                return ways[:count]
        return ways

    def _fits(self, bundle: Bundle, host: Host, way: Names) -> bool:
        self.work += 1
        return not bundle_refusals(self.ledger, bundle, host, lambda vm: way & self.consents(vm))

    def _choices(self, bundle: Bundle, strategy: str) -> Iterator[Host]:
        hosts = ranked(self.ledger, bundle, strategy)
        offered = set()
        for way in self.ways[bundle[0].id]:
            for host in hosts:
                if host.name not in offered and self._fits(bundle, host, way):
                    offered.add(host.name)
                    yield host

    def _best(self, bundles: list[Bundle]) -> list[tuple[Bundle, Host]]:
        strategy = self.ledger.policy.strategy
        best = self._greedy(bundles, strategy)
        if len(best) == len(bundles):
            return best
        possible = [bundle for bundle in bundles if next(self._choices(bundle, strategy), None)]
        if len(best) == len(possible):
            return best
        return self._backtrack(possible, strategy) or max(best, self._greedy(possible, "pack"), key=_worth)

    def _greedy(self, bundles: list[Bundle], strategy: str) -> list[tuple[Bundle, Host]]:
        found = []
        for bundle in bundles:
            if host := next(self._choices(bundle, strategy), None):
                self.book(bundle, host)
                found.append((bundle, host))
        for bundle, host in found:
            self._unbook(bundle, host)
        return found

    def _backtrack(self, bundles: list[Bundle], strategy: str) -> list[tuple[Bundle, Host]]:
        """Hosts for all of the bundles, or nothing."""
        self.work = 0
        found: list[tuple[Bundle, Host]] = []
        choices = [self._choices(bundles[0], strategy)]
        while choices and len(found) < len(bundles) and self.work < WORK_LIMIT:
            if host := next(choices[-1], None):
                found.append((bundles[len(found)], host))
                self.book(*found[-1])
                choices += [self._choices(bundle, strategy) for bundle in bundles[len(found) : len(found) + 1]]
            else:
                choices.pop()
                if found:
                    self._unbook(*found.pop())
        for bundle, host in found:
            self._unbook(bundle, host)
        return found if len(found) == len(bundles) else []


def _worth(found: list[tuple[Bundle, Host]]) -> tuple[int, int]:
    vms = [vm for bundle, _ in found for vm in bundle]
    return sum(vm.running for vm in vms), len(vms)
