"""Finds a host for each bundle of VMs: greedily first, then by backtracking up to a fixed amount of work."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from .bounds import lack_hosts, lack_room, size_of
from .ledger import Ledger
from .model import NO_NAMES, Host, Names, Vm
from .ranking import ranked
from .rules import TOO_FULL, Refusal, refusals

Bundle = tuple[Vm, ...]
Landed = list[tuple[Bundle, Host]]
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


def book(ledger: Ledger, landed: Landed) -> None:
    for bundle, host in landed:
        for vm in bundle:
            ledger.add(vm, host)


def unbook(ledger: Ledger, landed: Landed) -> None:
    for bundle, host in landed:
        for vm in bundle:
            ledger.undo_add(vm, host)


def left_over(bundles: Sequence[Bundle], landed: Landed) -> list[Bundle]:
    placed = {bundle[0].id for bundle, _ in landed}
    return [bundle for bundle in bundles if bundle[0].id not in placed]


class _Search:
    """Every method leaves the ledger as it found it."""

    def __init__(self, ledger: Ledger, consents: Consents, hosts: Sequence[Host]) -> None:
        self.ledger = ledger
        self.hosts = hosts
        self.consents = consents
        self.work = 0
        self.ways: dict[str, Sequence[Names]] = {}

    def run(self, bundles: list[Bundle]) -> Landed:
        # First each bundle may do only the harm that it would need if it were alone.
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
            if not all(self._refusals(bundle, host, way) for host in self.hosts):
                return ways[:count]
        return ways

    def _refusals(self, bundle: Bundle, host: Host, way: Names) -> list[Refusal]:
        self.work += 1
        return bundle_refusals(self.ledger, bundle, host, lambda vm: way & self.consents(vm))

    def _choices(self, bundle: Bundle, strategy: str, full: set[str] | None = None) -> Iterator[Host]:
        """`full` holds the hosts that are known to lack room for it, and gains those that turn out to."""
        full = set() if full is None else full
        hosts = ranked(self.ledger, [host for host in self.hosts if host.name not in full], bundle, strategy)
        offered = set()
        for way in self.ways[bundle[0].id]:
            for host in (host for host in hosts if host.name not in offered):
                if not (found := self._refusals(bundle, host, way)):
                    offered.add(host.name)
                    yield host
                elif found[0].code in TOO_FULL:
                    full.add(host.name)

    def _fitting(self, bundle: Bundle) -> Iterator[Host]:
        ways = self.ways[bundle[0].id]
        return (host for host in self.hosts if not all(self._refusals(bundle, host, way) for way in ways))

    def _best(self, bundles: list[Bundle]) -> Landed:
        strategy = self.ledger.policy.strategy
        best = self._greedy(bundles, strategy)
        if len(best) == len(bundles):
            return best
        possible = [bundle for bundle in bundles if next(self._fitting(bundle), None)]
        if len(best) == len(possible):
            return best
        complete = [] if self._hopeless(possible) else self._backtrack(possible, strategy)
        return complete or max(best, self._greedy(possible, "pack"), key=_worth)

    def _hopeless(self, bundles: list[Bundle]) -> bool:
        """Too little room is the usual case where hosts are added, and the one in which backtracking takes longest."""
        in_service = [host for host in self.hosts if host.online and not host.cordons]
        affordable = len(bundles) * len(in_service) <= WORK_LIMIT // 10
        options = [(one, list(self._fitting(one)) if affordable else in_service) for one in bundles]
        apart = [(one, hosts) for one, hosts in options if not any("colocate" in way for way in self.ways[one[0].id])]
        return lack_room(self.ledger, options) or lack_hosts(self.ledger, apart)

    def _greedy(self, bundles: list[Bundle], strategy: str) -> Landed:
        found = []
        full: dict[Hashable, set[str]] = defaultdict(set)  # hosts only get fuller here
        for bundle in bundles:
            if host := next(self._choices(bundle, strategy, full[size_of(bundle)]), None):
                found.append((bundle, host))
                book(self.ledger, found[-1:])
        unbook(self.ledger, found)
        return found

    def _backtrack(self, bundles: list[Bundle], strategy: str) -> Landed:
        """Hosts for all of the bundles, or nothing."""
        self.work = 0
        found: Landed = []
        choices = [self._choices(bundles[0], strategy)]
        while choices and len(found) < len(bundles) and self.work < WORK_LIMIT:
            if host := next(choices[-1], None):
                found.append((bundles[len(found)], host))
                book(self.ledger, found[-1:])
                choices += [self._choices(bundle, strategy) for bundle in bundles[len(found) : len(found) + 1]]
            else:
                choices.pop()
                if found:
                    unbook(self.ledger, [found.pop()])
        unbook(self.ledger, found)
        return found if len(found) == len(bundles) else []


def _worth(found: Landed) -> tuple[int, int]:
    vms = [vm for bundle, _ in found for vm in bundle]
    return sum(vm.running for vm in vms), len(vms)
