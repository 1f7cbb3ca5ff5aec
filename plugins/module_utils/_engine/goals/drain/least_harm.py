"""Spares a drain's VMs a restart, or a full copy of disks that have a replica, wherever another way holds them all.

The first search takes any host that a VM's consents permit. This one bars the costly hosts and searches again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...fit.assignments import Bundle, Landed
from ...fit.ledger import Ledger
from ...model import Names
from ...model.move_cost import move_cost
from .making_room import RoomMade

Find = Callable[[Ledger, Sequence[Bundle]], RoomMade]
Cost = tuple[int, int]

# Each try is a whole search. The first one is for all the VMs at once, and usually settles it.
_MOST_TRIES = 16


def has_a_choice(bundle: Bundle) -> bool:
    """Whether some hosts cost it more than others."""
    return any(vm.mobility.replicas or (vm.running and vm.mobility.restart_only) for vm in bundle)


def with_least_harm(start: Ledger, ledger: Ledger, made: RoomMade, find: Find, idle: Names) -> RoomMade:
    """The same bundles at less harm, if that is found. `ledger` has `made` booked, and `start` is as it was before.

    `idle` has the ids of the stopped VMs that may stay where they are. They give their room up to save a restart.
    """
    harmed = [bundle[0].id for bundle, host in made.landed if _cheaper_hosts(start, bundle, host.name)]
    for chosen in [harmed, *([id] for id in harmed if len(harmed) > 1)][:_MOST_TRIES]:
        now = {bundle[0].id: host.name for bundle, host in made.landed}
        cheaper = {one[0].id: _cheaper_hosts(start, one, host.name) for one, host in made.landed if one[0].id in chosen}
        everyone = [_confined(start, one, now[one[0].id], cheaper.get(one[0].id)) for one, _ in made.landed]
        awake = [one for one in everyone if one[0].id not in idle]
        ways = [everyone, awake][: 1 + (len(awake) < len(everyone))] if any(cheaper.values()) else []
        if ways and len(chosen) == 1 and (freed := _outbid(start, made.landed, chosen[0])):
            ways.append([freed.get(one[0].id, one) for one in everyone])
        before = _harm(ledger, made)
        for bundles in ways:
            trial = start.copy()
            other = find(trial, bundles)
            made.to_inspect |= other.to_inspect
            after = _harm(trial, other)
            gentler = after[0] < before[0] if bundles is awake else after < before
            # No host is bought for a preference.
            if gentler and len(other.landed) == len(bundles) and _added(other.landed) <= _added(made.landed):
                made = replace(other, to_inspect=made.to_inspect)
                ledger.become(trial)
                break
    return made


def _cost(bundle: Bundle, host: str) -> Cost:
    """The restarts, and then the full copies, that a host costs a bundle."""
    restarts = sum(vm.running and vm.mobility.restart_reason(host) is not None for vm in bundle)
    return restarts, sum(host not in vm.mobility.replicas for vm in bundle if vm.mobility.replicas)


def _cheaper_hosts(ledger: Ledger, bundle: Bundle, host: str) -> Names:
    hosts = ledger.fleet.hosts.values() if has_a_choice(bundle) else ()
    return frozenset(one.name for one in hosts if one.takes_vms and _cost(bundle, one.name) < _cost(bundle, host))


def _confined(ledger: Ledger, bundle: Bundle, host: str, cheaper: Names | None) -> Bundle:
    """The bundle barred from all but these cheaper hosts or, without any, from those that cost more than its own."""
    if not has_a_choice(bundle):
        return bundle
    hosts = ledger.fleet.hosts.keys()
    barred = hosts - cheaper if cheaper else {name for name in hosts if _cost(bundle, name) > _cost(bundle, host)}
    return tuple(replace(vm, rules=replace(vm.rules, not_hosts=vm.rules.not_hosts | barred)) for vm in bundle)


def _outbid(ledger: Ledger, landed: Landed, id: str) -> dict[str, Bundle]:
    """The bundles that are on a replica of this one's, and that would have less to copy if they went elsewhere."""
    fleet = ledger.fleet
    bundle, target = next(pair for pair in landed if pair[0][0].id == id)
    wanted, cost = _cheaper_hosts(ledger, bundle, target.name), move_cost(fleet, bundle, target.name).rank
    rivals = (one for one, host in landed if host.name in wanted and any(vm.mobility.replicas for vm in one))
    return {one[0].id: one for one in rivals if move_cost(fleet, one, target.name).rank < cost}


def _added(landed: Landed) -> int:
    return len({host.name for _, host in landed if host.planned})


def _harm(ledger: Ledger, made: RoomMade) -> tuple[int, int, int, int]:
    """Downtime is worst, then a host shared with a VM that should be elsewhere, and then disks to copy."""
    fleet, landed = ledger.fleet, made.landed
    moves = [(bundle, host.name) for bundle, host in landed] + [((fleet.vms[m.vm_id],), m.target) for m in made.moves]
    disk = sum(move_cost(fleet, bundle, target).copies.disk for bundle, target in moves)
    costs = [_cost(bundle, host.name) for bundle, host in landed]
    groups = ((group, host) for bundle, host in landed for vm in bundle for group in ledger.groups.of(vm))
    apart = ((group, host) for group, host in groups if group.kind in ("anti_affinity", "control_plane"))
    shared = sum(len(ledger.members(group, host)) > 1 for group, host in apart)
    return sum(restarts for restarts, _ in costs), shared, disk, sum(copies for _, copies in costs)
