"""Strategy `pack`: puts the same VMs on fewer of the hosts that were empty, at no cost to any preference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..fit.assignments import Bundle, Consents, Landed, agreed
from ..fit.groups import Group
from ..fit.ledger import Ledger
from ..model import NO_NAMES, Host, Names, Vm
from .packing.solver import fewest_hosts
from .problem import Item
from .ranking import is_hot
from .solver_input import SolverInput

_LARGE_BATCH = 2000
_SPREAD = ("control_plane", "spread_groups")


def may_consolidate(landed: Landed) -> bool:
    """A large batch that is mostly spread has too little freedom to repay the time."""
    spread = sum(bool(bundle[0].rules.spread_groups or bundle[0].rules.control_plane) for bundle, _ in landed)
    return len(landed) > 1 and (len(landed) <= _LARGE_BATCH or 2 * spread < len(landed))


def consolidated(ledger: Ledger, hosts: Sequence[Host], landed: Landed, consents: Consents) -> Landed:
    """Nothing is booked, before or after."""
    if not may_consolidate(landed) or all(ledger.guests[host.name] for _, host in landed):
        return landed
    chosen = {host.name for _, host in landed}
    hosts = [host for host in hosts if host.name in chosen or not is_hot(ledger, host)]
    restarting = {vm.id for bundle, host in landed for vm in bundle if vm.mobility.restart_reason(host.name)}

    def no_worse(vm: Vm) -> Names:
        return consents(vm) & {"restart"} if vm.id in restarting else NO_NAMES

    numbers = SolverInput(ledger, hosts, (vm for bundle, _ in landed for vm in bundle))
    keeper = _Keeper(numbers, landed, no_worse)
    start = [numbers.places[host.name] for _, host in landed]
    empty = [place for place, host in enumerate(hosts) if not ledger.guests[host.name]]
    places = fewest_hosts(numbers.problem([keeper.item(*pair) for pair in landed]), start, empty, ledger.effort)
    if places == start:
        return landed
    tighter = agreed(ledger, [(one, hosts[place]) for (one, _), place in zip(landed, places, strict=True)], no_worse)
    return tighter if len(tighter) == len(landed) else landed


class _Keeper:
    """A member of a group that would rather be spread stays in its zone and alone on its host, or else where it is."""

    def __init__(self, numbers: SolverInput, landed: Landed, consents: Consents) -> None:
        self._numbers = numbers
        self._ledger = numbers.ledger
        self._consents = consents
        self._arrivals = Counter((group, host.name) for bundle, host in landed for group in self._spread(bundle))
        self._single: dict[int, bytes] = {}
        self._in_zone: dict[tuple[bytes, str | None], bytes] = {}
        self._first = {(group, host.name): bundle for bundle, host in landed[::-1] for group in self._spread(bundle)}

    def item(self, bundle: Bundle, host: Host) -> Item:
        ledger, hosts, spread = self._ledger, self._numbers.hosts, self._spread(bundle)
        # Of the members that share a host, the first keeps the rest of the group from joining them.
        first = [one for one in spread if self._first[one, host.name] is bundle and not ledger.members(one, host)]
        alone = [one for one in first if self._arrivals[one, host.name] == 1]
        apart = [one for one in dict.fromkeys(first) if not ledger.groups.keeps_apart(one)]
        item = self._numbers.item(bundle, self._consents, apart)
        if len(alone) < len(spread):
            return self._only_on(item, self._numbers.places[host.name])
        if not spread:
            return item
        if (key := (item.allowed, host.zone)) not in self._in_zone:
            self._in_zone[key] = bytes(
                may and one.zone == host.zone for may, one in zip(item.allowed, hosts, strict=True)
            )
        return Item(item.needs, self._in_zone[key], item.groups, item.vms, item.memory)

    def _only_on(self, item: Item, place: int) -> Item:
        if place not in self._single:
            self._single[place] = bytes(place) + b"\1" + bytes(len(item.allowed) - place - 1)
        return Item(item.needs, self._single[place], item.groups, item.vms, item.memory)

    def _spread(self, bundle: Bundle) -> list[Group]:
        return [group for vm in bundle for group in self._ledger.groups.of(vm) if group.kind in _SPREAD]
