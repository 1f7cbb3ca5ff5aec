"""The fewest moves that let a VM grow: its own, or its neighbours'. Only VMs with `move: auto` are moved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import combinations, islice
from typing import NamedTuple

from ...analysis.failover_watch import FailoverWatch
from ...fit import resources
from ...fit.assignments import Bundle, Consents, Landed, no_consents
from ...fit.explanations import judge
from ...fit.groups import bundles
from ...fit.ledger import Ledger
from ...fit.movability import BY_ITS_OWN_RULES, Purpose, immobile, why_it_stays
from ...fit.resources import capacity_of
from ...fit.rules import resize_refusal
from ...model import NO_NAMES, Obstacle, Vm
from ...model.move_cost import move_cost
from ...search.batches import search
from ...speed import altered
from ...steps import MoveVm
from ..hosts.scale_up import find_hosts, why_no_offer

_MOST_COMBINED = 3  # where more neighbours must go, the largest are taken until there is room
_MOST_COMBINATIONS = 5000
_MOST_SEARCHES = 8


class GrowthMoves:
    def __init__(self, ledger: Ledger, watch: FailoverWatch | None) -> None:
        self.vms = dict(ledger.fleet.vms)  # as the plan has them so far
        self.moved: set[str] = set()  # these are left where they have just been put
        self.to_inspect: set[str] = set()
        self._ledger = ledger
        self._watch = watch
        self._guests: dict[str, list[str]] = defaultdict(list)
        for vm in self.vms.values():
            self._guests[vm.host].append(vm.id)

    def book(self, old: Vm, new: Vm) -> None:
        self._ledger.change(old, new)
        if self._watch:
            self._watch.accept([new], [self._ledger.fleet.hosts[new.host]])
        self.vms[new.id] = new
        if new.host != old.host:
            self.moved.add(new.id)
            self._guests[old.host].remove(new.id)
            self._guests[new.host].append(new.id)

    def risk(self, grown: Vm, landed: Landed | None = None) -> Obstacle | None:
        """What `keep_failover` has against a VM's new size, together with these moves."""
        if self._watch is None or (not landed and not self._takes_more(grown)):
            return None
        changed = {grown.id: grown}
        for vm, host in ((vm, host.name) for bundle, host in landed or () for vm in bundle):
            now = changed.get(vm.id, self.vms[vm.id])
            changed[vm.id] = altered(now, host=host, mobility=now.mobility.after_move(now.host, host))
        return self._watch.objection(list(changed.values()), (host for _, host in landed or ()))

    def _takes_more(self, grown: Vm) -> bool:
        old = self.vms[grown.id]
        return grown.held.cpu > old.held.cpu or grown.held.memory > old.held.memory or bool(grown.instance_type)

    def for_growth(self, vm: Vm, grown: Vm, may_restart: bool, buying: bool) -> list[MoveVm]:
        """The moves, or none if none help. They are not booked, but the hosts that they need are in the ledger."""
        consents = _restarting(vm) if may_restart else no_consents
        own = self._leaving(vm, grown)
        may_fit = buying or vm.instance_type or self._not_too_large([own])
        ways = [self._tried([own], consents, buying)] if own and self._may_move(own, vm) and may_fit else []
        ways = [landed for landed in ways if landed and not self.risk(grown, landed)]
        ways.append(self._neighbours_away(vm, grown, buying))
        if not (found := [landed for landed in ways if landed]):
            return []
        best = min(found, key=self._harm)
        for host in {host.name: host for _, host in best if host.name not in self._ledger.fleet.hosts}.values():
            self._ledger.open(host)
            self._ledger.take_in([host])
        return self._steps(best)

    def of_neighbours(self, vm: Vm, grown: Vm) -> list[MoveVm]:
        """The same, for a VM that is to stay, and with the hosts that there are."""
        return self._steps(self._neighbours_away(vm, grown, buying=False))

    def objection(self, vm: Vm, grown: Vm, may_restart: bool) -> str:
        """Why no move helps, for a message."""
        own = self._leaving(vm, grown)
        if vm.rules.move != "auto":
            who = "it" if vm.instance_type else "it, or on more of its neighbours,"
            return f"`move: auto` on {who} would let Berth try other hosts"
        if obstacle := immobile(self._ledger.fleet, vm):
            return f"it cannot move: {obstacle.message}"
        if not (own and self._may_move(own, vm)):
            return "it cannot move now, or not without VMs that may not"
        consents = _restarting(vm) if may_restart else no_consents
        if self._watch and (landed := self._tried([own], consents, False)) and (risk := self.risk(grown, landed)):
            return f"on {landed[0][1].name}, {risk.message}"
        verdicts = judge(self._ledger, own, consents, skip=frozenset({vm.host}))
        return f"elsewhere, {verdicts.sentence()}{why_no_offer(self._ledger, own, consents)}"

    def _bundles_on(self, host: str) -> list[Bundle]:
        return bundles(self.vms[id] for id in self._guests[host])

    def _leaving(self, vm: Vm, grown: Vm) -> Bundle:
        """The VM, at a size that holds it both before and after, and those that must stay with it."""
        mates = next(one for one in self._bundles_on(vm.host) if any(other.id == vm.id for other in one))
        if vm.instance_type:
            return _away((grown,)) if len(mates) == 1 else ()
        both = vm.size.at_least(grown.sizing.pending or grown.size)
        held = both.at_least(vm.reserved or both).at_least(grown.reserved or both)
        large = replace(vm, cpu=both.cpu, memory=both.memory, reserved=held)
        return _away(tuple(large if other.id == vm.id else other for other in mates))

    def _may_move(self, bundle: Bundle, grower: Vm) -> bool:
        """Notes the VMs to inspect, unless the bundle would stay whatever an inspection found."""
        fleet, groups = self._ledger.fleet, self._ledger.groups
        if any(vm.id in self.moved for vm in bundle):
            return False
        purposes = ((vm, Purpose.GROW if vm.id == grower.id else Purpose.LET_GROW) for vm in bundle)
        reasons = {why.reason for vm, purpose in purposes if (why := why_it_stays(fleet, groups, vm, purpose))}
        if reasons.isdisjoint(BY_ITS_OWN_RULES):
            self.to_inspect.update(vm.id for vm in bundle if vm.mobility.kind == "unknown")
        return not reasons

    def _tried(self, leaving: Sequence[Bundle], consents: Consents, buying: bool) -> Landed:
        """Hosts for all of them, or for none."""
        find = find_hosts if buying else search
        landed = find(self._ledger.copy() if buying else self._ledger, leaving, consents)
        return landed if len(landed) == len(leaving) else []

    def _neighbours_away(self, vm: Vm, grown: Vm, buying: bool) -> Landed:
        ledger, host = self._ledger, self._ledger.fleet.hosts[vm.host]
        refusal = resize_refusal(ledger, vm, grown) if capacity_of(host).tracks_guests else None
        if not (refusal and refusal.code.too_full):  # no departure makes a host larger
            return []
        taken, _ = resources.change(ledger.fleet, ledger.policy, vm, grown)
        lacking = {key: amount - ledger.free[key] for key, amount in taken.items() if amount > ledger.free[key]}
        others = (one for one in self._bundles_on(vm.host) if all(other.id != vm.id for other in one))
        willing = [_away(one) for one in others if self._may_move(one, vm)]
        willing = willing if buying else self._not_too_large(willing)
        has_a_host = cache(lambda index: bool(self._tried([willing[index]], no_consents, buying)))
        enough = _enough_of([self._leaver(one, lacking) for one in willing], list(lacking.values()), has_a_host)
        attempts = (self._tried([willing[index] for index in some], no_consents, buying) for some in enough)
        best: Landed = []
        for landed in (one for one in attempts if one and not self.risk(grown, one)):
            best = min(best or landed, landed, key=self._harm)
            # The sets are in the order of their cost at best, which only a host without their replicas spoils.
            if self._harm(landed)[2:] <= self._least_cost([vm for bundle, _ in landed for vm in bundle]):
                break
        return best

    def _not_too_large(self, leaving: list[Bundle]) -> list[Bundle]:
        """On a full site this spares nearly every search."""
        most = max((left for (resource, _), left in self._ledger.free.items() if resource == "memory"), default=0)
        return [one for one in leaving if sum(vm.held.memory for vm in one if vm.running) <= max(most, 0)]

    def _leaver(self, bundle: Bundle, lacking: resources.Amounts) -> _Leaver:
        credits = [resources.credit(self._ledger.fleet, self._ledger.policy, vm) for vm in bundle]
        return _Leaver([sum(one.get(account, 0) for one in credits) for account in lacking], self._least_cost(bundle))

    def _steps(self, landed: Landed) -> list[MoveVm]:
        return [MoveVm.to(self.vms[vm.id], host.name, "resize") for bundle, host in landed for vm in bundle]

    def _least_cost(self, vms: Sequence[Vm]) -> tuple[int, int]:
        return len(vms), move_cost(self._ledger.fleet, vms).copies.total

    def _harm(self, landed: Landed) -> tuple[int, int, int, int]:
        """The hosts to add, the restarts, the moves and the data to copy."""
        fleet = self._ledger.fleet
        added = {host.name for _, host in landed} - fleet.hosts.keys()
        costs = [move_cost(fleet, [self.vms[vm.id]], host.name) for bundle, host in landed for vm in bundle]
        return len(added), sum(one.restarts for one in costs), len(costs), sum(one.copies.total for one in costs)


class _Leaver(NamedTuple):
    frees: Sequence[int | Fraction]  # of each resource that is lacking
    cost: tuple[int, int]  # the moves, and the data that they copy at the least


def _enough_of(
    leavers: Sequence[_Leaver], lacking: Sequence[int | Fraction], has_a_host: Callable[[int], bool]
) -> Iterator[Sequence[int]]:
    """Sets of neighbours, by index, whose going would do. Those with the fewest VMs and least data come first."""

    def is_enough(some: Sequence[int]) -> bool:
        return all(sum(leavers[one].frees[axis] for one in some) >= amount for axis, amount in enumerate(lacking))

    def help_of(one: int) -> float:
        return sum(min(float(freed / amount), 1) for freed, amount in zip(leavers[one].frees, lacking, strict=True))

    by_help = sorted(range(len(leavers)), key=help_of, reverse=True)
    if not is_enough(by_help):
        return
    sets = (some for count in range(1, _MOST_COMBINED + 1) for some in combinations(by_help, count))
    enough = list(filter(is_enough, islice(sets, _MOST_COMBINATIONS)))
    enough.sort(key=lambda some: [sum(leavers[one].cost[part] for one in some) for part in (0, 1)])
    yield from islice((some for some in enough if all(map(has_a_host, some))), _MOST_SEARCHES)
    able = list(filter(has_a_host, by_help))
    yield from islice(filter(is_enough, (able[:count] for count in range(_MOST_COMBINED + 1, len(able) + 1))), 1)


def _restarting(grower: Vm) -> Consents:
    return lambda vm: frozenset({"restart"}) if vm.id == grower.id else NO_NAMES


def _away(bundle: Bundle) -> Bundle:
    """As the fit check must see VMs that are to leave their host."""
    return tuple(replace(vm, rules=replace(vm.rules, not_hosts=vm.rules.not_hosts | {vm.host})) for vm in bundle)
