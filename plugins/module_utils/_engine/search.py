"""Finds a host for each bundle of VMs: greedily, and with a solver where that may not be the best answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from .groups import Group
from .index import HostIndex
from .ledger import Ledger
from .model import NO_NAMES, Host, Names, Vm
from .numbers import Numbers
from .rules import Refusal, refusals
from .solvers.packing import fewest_hosts, fit_all
from .solvers.problem import Item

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

# With more left over, a packed start is nearer to an answer than one that is spread out.
_FEW_LEFT_OVER = 3
_SPREAD = ("control_plane", "spread_groups")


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


def planes_of(bundle: Bundle) -> list[Group]:
    return [Group("control_plane", vm.rules.control_plane) for vm in bundle if vm.rules.control_plane]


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
        return self._tighter(best) if strategy == "pack" else best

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
        items = [numbers.item(one, self._harm(one), planes_of(one) if spreading else ()) for one in bundles]
        begun = {bundle[0].id: numbers.places[host.name] for bundle, host in start}
        places = fit_all(numbers.problem(items), [begun.get(bundle[0].id) for bundle in bundles], self.ledger.effort)
        return self._topped_up(self._agreed(bundles, places), bundles)

    def _harm(self, bundle: Bundle) -> Consents:
        most = NO_NAMES.union(*self.ways[bundle[0].id])
        return lambda vm: most & self.consents(vm)

    def _agreed(self, bundles: Sequence[Bundle], places: Sequence[int | None]) -> Landed:
        """As much of a solver's answer as the fit check agrees with."""
        proposed = [(one, self.hosts[place]) for one, place in zip(bundles, places, strict=True) if place is not None]
        found: Landed = []
        # Those that may share a host come last, and those that borrow space first.
        proposed.sort(key=lambda pair: ("colocate" in self._harm(pair[0])(pair[0][0]), not pair[0][0].staging))
        for bundle, host in proposed:
            if not bundle_refusals(self.ledger, bundle, host, self._harm(bundle)):
                found.append((bundle, host))
                book(self.ledger, found[-1:])
        unbook(self.ledger, found)
        return found

    def _tighter(self, landed: Landed) -> Landed:
        """The same bundles on fewer of the hosts that were empty, at no cost to any preference or consent."""
        opened = {host.name for _, host in landed if not self.ledger.guests[host.name]}
        shares = any("colocate" in way for bundle, _ in landed for way in self.ways[bundle[0].id])
        if not opened or len(landed) == 1 or shares:
            return landed
        bundles = [bundle for bundle, _ in landed]
        numbers = Numbers(self.ledger, self.hosts, (vm for bundle in bundles for vm in bundle))
        book(self.ledger, landed)
        spreads = [self._spread_of(bundle, host) for bundle, host in landed]
        unbook(self.ledger, landed)
        zones: dict[tuple[bytes, str | None], bytes] = {}
        items = [self._held(numbers, *pair, spread, zones) for pair, spread in zip(landed, spreads, strict=True)]
        start = [numbers.places[host.name] for _, host in landed]
        empty = [place for place, host in enumerate(self.hosts) if not self.ledger.guests[host.name]]
        places = fewest_hosts(numbers.problem(items), start, empty, self.ledger.effort)
        tighter = landed if places == start else self._agreed(bundles, places)
        return tighter if len(tighter) == len(landed) else landed

    def _spread_of(self, bundle: Bundle, host: Host) -> dict[Group, bool]:
        """The groups that would rather be spread, and whether this is their only member on the host."""
        groups = (group for vm in bundle for group in self.ledger.groups.of(vm) if group.kind in _SPREAD)
        return {group: len(self.ledger.members(group, host)) == 1 for group in groups}

    def _held(
        self,
        numbers: Numbers,
        bundle: Bundle,
        host: Host,
        spread: dict[Group, bool],
        zones: dict[tuple[bytes, str | None], bytes],
    ) -> Item:
        """A member of such a group stays in its zone and alone on its host, or else where it is."""
        alone = [group for group, only in spread.items() if only and not self.ledger.groups.keeps_apart(group)]
        restarts = any(vm.running and vm.mobility.restart_reason(host.name) for vm in bundle)
        item = numbers.item(bundle, self._harm(bundle) if restarts else no_consents, alone)
        if not all(spread.values()):
            place = numbers.places[host.name]
            return replace(item, allowed=bytes(place) + b"\1" + bytes(len(self.hosts) - place - 1))
        if spread and (key := (item.allowed, host.zone)) not in zones:
            zones[key] = bytes(may and one.zone == host.zone for may, one in zip(item.allowed, self.hosts, strict=True))
        return replace(item, allowed=zones[item.allowed, host.zone]) if spread else item


def _worth(found: Landed) -> tuple[int, int]:
    vms = [vm for bundle, _ in found for vm in bundle]
    return sum(vm.running for vm in vms), len(vms)
