"""Finds hosts for VMs, and adds some from the offers where the fleet's own will not do.

A host is added only for a VM that fits nowhere else, never for a preference: that keeps a rerun, which finds some
of the hosts there already, from ending differently.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import count

from ..capacity import limits
from ..explain import describe
from ..ledger import Ledger
from ..market import PLANNED, Hardware, Offer, Purchase, slots_when_empty, tag_key
from ..model import Host, Names, Vm
from ..search import Bundle, Consents, assign, bundle_refusals, hardest_first, no_consents

Landed = list[tuple[Bundle, Host]]

# A tag has little room, and any one of the names is enough to find the host by.
_MOST_NAMES = 16


def find_hosts(ledger: Ledger, bundles: Sequence[Bundle], consents: Consents = no_consents) -> Landed:
    """Like `assign`. The hosts that it adds are in the ledger's fleet afterwards."""
    if not ledger.fleet.offers and not any(vm.marks.own_host for bundle in bundles for vm in bundle):
        return assign(ledger, bundles, consents)

    def gently(vm: Vm) -> Names:
        return consents(vm) - {"colocate"}  # which is for when nothing else works, a new host included

    landed = assign(ledger, bundles, gently)
    if added := _Shopper(ledger, bundles, gently).cover(_left(bundles, landed)):
        ledger.take_in(host for _, host in added)
        landed = _settled(ledger, landed + added, gently)
    return landed + assign(ledger, _left(bundles, landed), consents)


def why_no_offer(ledger: Ledger, bundle: Bundle, consents: Consents = no_consents) -> str:
    """The end of a blocker's message."""
    shopper = _Shopper(ledger, [bundle], consents)
    reasons = [f"{offer.name} {shopper.objection(offer, bundle)}" for offer in shopper.offers_for(bundle)]
    return f"; no offer helps: {', '.join(reasons)}" if reasons else ""


def _left(bundles: Sequence[Bundle], landed: Landed) -> list[Bundle]:
    placed = {bundle[0].id for bundle, _ in landed}
    return [bundle for bundle in bundles if bundle[0].id not in placed]


def _book(ledger: Ledger, landed: Landed) -> None:
    for bundle, host in landed:
        for vm in bundle:
            ledger.add(vm, host)


def _unbook(ledger: Ledger, landed: Landed) -> None:
    for bundle, host in landed:
        for vm in bundle:
            ledger.undo_add(vm, host)


def _settled(ledger: Ledger, landed: Landed, consents: Consents) -> Landed:
    """With the number of hosts fixed, the ordinary ranking spreads the VMs over them, if it can fit them all."""
    _unbook(ledger, landed)
    if len(again := assign(ledger, [bundle for bundle, _ in landed], consents)) < len(landed):
        _unbook(ledger, again)
        _book(ledger, again := landed)
    names: dict[str, list[str]] = {}
    for bundle, host in again:
        names.setdefault(host.name, []).extend(vm.name for vm in bundle)
    planned = (host for host in ledger.fleet.hosts.values() if host.planned and host.name in names)
    ledger.take_in([_bought_for(host, names[host.name]) for host in planned])
    return again


def _bought_for(host: Host, names: list[str]) -> Host:
    return replace(
        host, purchase=replace(host.purchase or Purchase(), bought_for=frozenset(sorted(names)[:_MOST_NAMES]))
    )


@dataclass
class _Basket:
    """New hosts of one offer, and what they would hold."""

    offer: Offer
    hosts: list[Host] = field(default_factory=list)
    landed: Landed = field(default_factory=list)
    waste: Fraction = Fraction(0)

    @property
    def price(self) -> Fraction:
        return (self.offer.price or Fraction(0)) * len(self.hosts)

    @property
    def merit(self) -> tuple[int, bool, Fraction, Fraction, int, str]:
        covered = sum(len(bundle) for bundle, _ in self.landed)
        return -covered, self.offer.price is None, self.price, self.waste, len(self.hosts), self.offer.name


class _Shopper:
    """`cover` leaves its choice booked. Every other method leaves the ledger as it found it."""

    def __init__(self, ledger: Ledger, bundles: Sequence[Bundle], consents: Consents) -> None:
        self.ledger = ledger
        self.consents = consents
        self.types = {vm.instance_type for bundle in bundles for vm in bundle if vm.instance_type}
        self.hosts = dict(ledger.fleet.hosts)  # with those that have been chosen so far

    def cover(self, bundles: Sequence[Bundle]) -> Landed:
        # A host that a VM with no choice of zone opens can take the others too, and not the other way round.
        bundles = sorted(bundles, key=lambda bundle: (not _tied_to_a_zone(bundle), hardest_first(bundle)))
        landed: Landed = []
        for bundle in (bundle for bundle in bundles if bundle[0].marks.own_host):
            landed += self._take(self._best(self.offers_for(bundle), [bundle]))
        waiting = [bundle for bundle in bundles if not bundle[0].marks.own_host]
        baskets = []
        while waiting and (basket := self._best(self.ledger.fleet.offers, waiting)).landed:
            baskets.append(basket)
            waiting = _left(waiting, self._take(basket))
        return landed + [pair for basket in baskets for host in basket.hosts for pair in self._cheapest(basket, host)]

    def offers_for(self, bundle: Bundle) -> Sequence[Offer]:
        vm = bundle[0]
        if not vm.marks.own_host:
            return self.ledger.fleet.offers
        zones = vm.zones or frozenset(filter(None, (vm.rules.zone, *(host.zone for host in self.hosts.values()))))
        tags = self.hosts[vm.host].tags if vm.host else vm.own_host_tags
        # One that moves keeps its old host until it returns, or that is released.
        most = 2 if vm.host else 1
        hardware = Hardware(vm.instance_type)
        return [Offer(f"own-{vm.name}", zones, most, tags=tags, hardware=hardware, kept_for=vm.name)]

    def objection(self, offer: Offer, bundle: Bundle) -> str:
        if not self._may_add(offer, 0):
            return f"is at its `max` of {offer.max}"
        if not (zones := self._zones(offer)):
            return "was refused"
        refused = (bundle_refusals(self.ledger, bundle, self._open(offer, zone, []), self.consents) for zone in zones)
        found = min(refused, key=lambda found: bool(found) and found[0].code == "zone")
        return f"is {describe(found[0])}" if found else "is needed for other VMs"

    def _take(self, basket: _Basket) -> Landed:
        for host in basket.hosts:
            self.hosts[host.name] = host
            self.ledger.open(host)
        _book(self.ledger, basket.landed)
        return basket.landed

    def _cheapest(self, basket: _Basket, host: Host) -> Landed:
        """A host that is left part empty is swapped for cheaper ones, if they hold the same VMs."""
        held = [pair for pair in basket.landed if pair[1] is host]
        cheaper = [one for one in self.ledger.fleet.offers if one.price is not None and one is not basket.offer]
        if basket.offer.price is None or not cheaper or host.slots_unknown:
            return held
        _unbook(self.ledger, held)
        other = self._best(cheaper, [bundle for bundle, _ in held])
        certain = len(other.landed) == len(held) and not any(one.slots_unknown for one in other.hosts)
        if certain and other.price < basket.offer.price:
            del self.hosts[host.name]
            return self._take(other)
        _book(self.ledger, held)
        return held

    def _best(self, offers: Sequence[Offer], bundles: Sequence[Bundle]) -> _Basket:
        baskets = (self._fill(offer, bundles) for offer in offers)
        return min(baskets, key=lambda basket: basket.merit, default=_Basket(Offer("")))

    def _fill(self, offer: Offer, bundles: Sequence[Bundle]) -> _Basket:
        basket = _Basket(offer)
        for bundle in bundles:
            fitting = (host for host in self._choices(basket, bundle) if self._fits(bundle, host))
            if host := next(fitting, None):
                basket.hosts += [] if any(host is one for one in basket.hosts) else [host]
                basket.landed.append((bundle, host))
                _book(self.ledger, basket.landed[-1:])
        basket.waste = self._waste(basket)
        _unbook(self.ledger, basket.landed)
        return basket

    def _fits(self, bundle: Bundle, host: Host) -> bool:
        return not bundle_refusals(self.ledger, bundle, host, self.consents)

    def _choices(self, basket: _Basket, bundle: Bundle) -> Iterator[Host]:
        """The basket's hosts, and then a new one, in the zone that has the fewest of the bundle's kind."""
        yield from basket.hosts
        if not self._may_add(basket.offer, len(basket.hosts)):
            return
        groups = {group for vm in bundle for group in self.ledger.groups.of(vm)}

        def crowding(zone: str | None) -> tuple[int, ...]:
            kinds = ("control_plane", "spread_groups")
            return tuple(sum(self.ledger.in_zone[one, zone] for one in groups if one.kind == kind) for kind in kinds)

        for zone in sorted(self._zones(basket.offer), key=crowding):
            yield self._open(basket.offer, zone, basket.hosts)

    def _zones(self, offer: Offer) -> list[str | None]:
        zones: list[str | None] = [*sorted(offer.zones)] or [None]
        return [zone for zone in zones if (offer.name, zone) not in self.ledger.fleet.sold_out]

    def _may_add(self, offer: Offer, in_basket: int) -> bool:
        added = [host for host in self.hosts.values() if host.purchase and host.purchase.offer == offer.name]
        if offer.kept_for and offer.hardware:  # one for another type is of no use, and is released
            added = [host for host in added if host.hardware and host.hardware.kind == offer.hardware.kind]
        return offer.max is None or len(added) + in_basket < offer.max

    def _open(self, offer: Offer, zone: str | None, beside: Sequence[Host]) -> Host:
        taken = {host.purchase.planned_as for host in (*self.hosts.values(), *beside) if host.purchase}
        name = next(name for number in count(1) if (name := f"{PLANNED}{offer.name}-{number}") not in taken)
        keys = frozenset(map(tag_key, offer.tags))
        purchase = Purchase(offer=offer.name, kept_for=offer.kept_for, planned_as=name, tags=keys)
        host = Host(name, zone=zone, pool=offer.pool, tags=offer.tags, managed=True, pending=True, purchase=purchase)
        host = self.ledger.policy.host(self._sized(replace(host, label=offer.kept_for or offer.name), offer))
        self.ledger.open(host)
        return host

    def _sized(self, host: Host, offer: Offer) -> Host:
        existing = self.ledger.fleet.hosts.values()
        if offer.hardware is None:
            # It is taken to be set up like the most careful of the others.
            return replace(
                host,
                cpu=offer.cpu,
                memory=offer.memory,
                cpu_overcommit=min((one.cpu_overcommit for one in existing), default=Fraction(1)),
                memory_overcommit=min((one.memory_overcommit for one in existing), default=Fraction(1)),
            )
        if offer.kept_for:
            return replace(host, hardware=offer.hardware, slots={offer.hardware.kind: 1})
        slots, known = slots_when_empty(offer.hardware, self.types, (one.hardware for one in existing if one.hardware))
        return replace(host, hardware=offer.hardware, slots=slots, slots_unknown=not known)

    def _waste(self, basket: _Basket) -> Fraction:
        """The idle share of the new hosts, summed over their resources."""
        waste = Fraction(0)
        for resource in ("slots",) if basket.offer.hardware else ("cpu", "memory"):
            if whole := sum(limits(self.ledger.policy, host)[resource, host.name] for host in basket.hosts):
                waste += Fraction(sum(self.ledger.free[resource, host.name] for host in basket.hosts)) / whole
        return waste


def _tied_to_a_zone(bundle: Bundle) -> bool:
    return any(vm.rules.zone or len(vm.zones or ()) == 1 for vm in bundle)
