"""A fleet on which moves are made and taken back. The fit check agrees with each, in the order of `moves`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from ...fit import resources
from ...fit.assignments import Bundle, bundle_refusals
from ...fit.groups import Group, bundles
from ...fit.ledger import Ledger
from ...model import Fleet, Host, Names, Obstacle, Vm, by_name
from ...model.move_cost import MoveCost, move_cost
from ...model.policy import Policy
from ...search.index import HostIndex
from ...speed import altered
from .busy import Busy
from .failover_guard import MoveGuard
from .loads import Loads
from .movers import Movers, hosts_in_play

SPREAD_KINDS = ("control_plane", "spread_groups")


class Move(NamedTuple):
    bundle: Bundle  # as it is before the move
    target: Host

    @property
    def source(self) -> str:
        return self.bundle[0].host

    @property
    def restarts(self) -> int:
        return sum(1 for vm in self.bundle if vm.running and vm.mobility.restart_reason(self.target.name))


class Board:
    def __init__(
        self,
        fleet: Fleet,
        policy: Policy,
        allow: Names,
        max_moves: int | None = None,
        by_choice: bool = True,
    ) -> None:
        """Moves are `by_choice` unless they repair rules."""
        self.fleet = fleet
        self.ledger = Ledger(fleet, policy)
        self.loads = Loads(self.ledger)
        self.movers = Movers(fleet, self.ledger.groups, allow, by_choice)
        self.hosts = hosts_in_play(fleet)
        self.in_play = frozenset(host.name for host in self.hosts)
        self.watermark: Fraction | None = None  # of the allocated sizes
        self.busy: Busy | None = None  # where the board goes by measured load
        self.guard: MoveGuard | None = None  # where each move is held against N+1
        self.vms = dict(fleet.vms)  # where they are now
        self.moves: list[Move] = []
        self.moves_left = len(fleet.vms) ** 2 + 1 if max_moves is None else max_moves
        self.work = 0  # fit checks and moves so far, by which the searches stop
        self._held: set[str] = set()
        self._away: dict[str, str] = {}  # the hosts of the VMs that are not where the fleet has them
        self._free: set[str] = set()  # VMs that are known to be free to move alone
        self._guests: dict[str, set[str]] = {name: set() for name in fleet.hosts}
        self._movable: dict[str, list[Bundle]] = {}
        for vm in fleet.vms.values():
            self._guests[vm.host].add(vm.id)

    def keep_below(self, watermark: Fraction) -> None:
        self.watermark = watermark
        self.loads.keep_free(self.ledger, watermark)

    def guests(self, host: str) -> list[Vm]:
        return sorted(map(self.vms.__getitem__, self._guests[host]), key=by_name)

    def bundle_of(self, vm: Vm) -> Bundle:
        vm = self.vms[vm.id]
        return next(one for one in bundles(self.guests(vm.host)) if vm in one) if vm.rules.affinity else (vm,)

    def movable(self, host: str) -> list[Bundle]:
        if host not in self._movable:
            self._movable[host] = list(filter(self._may_move, bundles(self.guests(host))))
        return self._movable[host]

    def balanced(self, host: str) -> list[Bundle]:
        """The movable bundles whose measured load is known well enough to move them for it."""
        return [one for one in self.movable(host) if self.busy is None or all(map(self.busy.may_weigh, one))]

    def cost(self, move: Move) -> MoveCost:
        return move_cost(self.fleet, move.bundle, move.target.name)

    def hold(self, bundle: Bundle) -> None:
        """Keeps these VMs where they are now."""
        self._held.update(vm.id for vm in bundle)
        self._free.clear()
        self._movable.pop(self.vms[bundle[0].id].host, None)

    def fits(self, bundle: Bundle, host: Host) -> bool:
        self.work += 1
        if host.name == bundle[0].host or bundle_refusals(self.ledger, bundle, host, self.movers.consents):
            return False
        return self.guard is None or not self.objection(Move(bundle, host))

    def objection(self, move: Move | None = None) -> Obstacle | None:
        """Why the guard refuses the moves so far, with this one after them."""
        more = {vm.id: move.target.name for vm in move.bundle} if move else {}
        return self.guard.objection(self._away, more) if self.guard else None

    def options(self, bundle: Bundle, keeping_spread: bool, in_use_only: bool = False) -> Iterator[Move]:
        """The moves that fit, best first. To be used up or dropped before the board changes."""
        hosts = self._index.best_first(bundle)
        if in_use_only:
            # `pack` ranks the empty hosts last, unless a group would rather be spread or one holds a replica.
            mixed = self.spread_groups(bundle) or any(vm.mobility.replicas for vm in bundle)
            hosts = (filter if mixed else takewhile)(lambda one: self.ledger.guests[one.name], hosts)
        moves: Iterator[Move] | list[Move] = (Move(bundle, host) for host in hosts)
        if self.spread_groups(bundle) or any(vm.mobility.restart_only for vm in bundle):
            moves = sorted(moves, key=lambda move: (move.restarts, self._crowding(move)))
            self.work += len(moves) // 4
        return (one for one in moves if (not keeping_spread or self.keeps_spread(one)) and self.fits(*one))

    def spread_groups(self, bundle: Bundle) -> list[Group]:
        return [group for vm in bundle for group in self.ledger.groups.of(vm) if group.kind in SPREAD_KINDS]

    def keeps_spread(self, move: Move) -> bool:
        return all(max(self._new_pairs(move, group)) <= 0 for group in self.spread_groups(move.bundle))

    def make(self, move: Move) -> None:
        for vm in move.bundle:
            self.ledger.add(vm, move.target)
            self.ledger.lift(vm)
        self._note(move.bundle, move.source, move.target.name)
        self.moves.append(move)
        self.moves_left -= len(move.bundle)

    def take_back(self, place: int = -1) -> Move:
        """Undoes the last move, or an earlier one that no later move depends on."""
        move = self.moves.pop(place)
        fleet, policy, free = self.fleet, self.ledger.policy, self.ledger.free
        source = fleet.hosts[move.source]
        for vm in move.bundle:
            self.ledger.undo_add(vm, move.target)
            self.ledger.add(vm, source)
            # That charged it as an arrival, and what it had given back by leaving can be less.
            for account, amount in resources.claim(fleet, policy, vm, source).items():
                free[account] += amount
            for account, amount in resources.credit(fleet, policy, vm).items():
                free[account] -= amount
        self._note(move.bundle, move.target.name, move.source)
        self.moves_left += len(move.bundle)
        return move

    def back_to(self, count: int) -> list[Move]:
        """Takes back all but the first so many moves, and returns those in their order."""
        return [self.take_back() for _ in range(len(self.moves) - count)][::-1]

    def redo(self, moves: Sequence[Move]) -> None:
        for move in moves:
            self.make(move)

    def straighten(self) -> None:
        """Gives VMs that move twice a single move, where that is safe. No earlier move can be taken back after this."""
        before = sum(len(move.bundle) for move in self.moves)
        self.moves = straightened(self.moves)
        self.moves_left += before - sum(len(move.bundle) for move in self.moves)

    @cached_property
    def _index(self) -> HostIndex:
        # Told of no VMs, it does not take room to be only ever shrinking.
        return HostIndex(self.ledger, self.hosts, (), self.ledger.policy.strategy)

    def _may_move(self, bundle: Bundle) -> bool:
        if len(bundle) == 1 and bundle[0].id in self._free:
            return True
        if self.movers.obstacle(bundle) or (self._held and any(vm.id in self._held for vm in bundle)):
            return False
        if len(bundle) == 1:
            self._free.add(bundle[0].id)
        return True

    def _note(self, bundle: Bundle, source: str, target: str) -> None:
        self.work += 1
        self.loads.shift(bundle, source, target)
        if self.busy:
            self.busy.shift(bundle, source, target)
        for vm in bundle:
            self.vms[vm.id] = vm if vm.host == target else altered(vm, host=target)
            self._away[vm.id] = target
            if target == self.fleet.vms[vm.id].host:
                del self._away[vm.id]
            self._guests[source].remove(vm.id)
            self._guests[target].add(vm.id)
        for name in (source, target):
            self._movable.pop(name, None)
            if name in self.in_play and "_index" in vars(self):
                self._index.changed(self.fleet.hosts[name])

    def _new_pairs(self, move: Move, group: Group) -> tuple[int, int]:
        """How many more pairs of a group's members would share a host, and how many more a zone."""
        ledger, source, target = self.ledger, self.fleet.hosts[move.source], move.target
        moving = sum(group in ledger.groups.of(vm) for vm in move.bundle)
        hosts = len(ledger.members(group, target)) - len(ledger.members(group, source)) + moving
        zones = ledger.in_zone[group, target.zone] - ledger.in_zone[group, source.zone] + moving
        return moving * hosts, 0 if source.zone == target.zone else moving * zones

    def _crowding(self, move: Move) -> list[tuple[int, int]]:
        return [self._new_pairs(move, group) for group in sorted(self.spread_groups(move.bundle))]


def straightened(moves: Sequence[Move]) -> list[Move]:
    done: list[Move | None] = []
    last: dict[str, int] = {}
    for move in moves:
        ids = {vm.id for vm in move.bundle}
        place, *others = {last.get(id, -1) for id in ids}
        first = done[place] if place >= 0 and not others else None
        if first and len(first.bundle) == len(ids):
            between = list(filter(None, done[place + 1 :]))
            direct = Move(first.bundle, move.target) if move.target.name != first.source else None
            if not any(one.target.name == first.source for one in between):  # it can wait where it was
                done[place] = None
                done.append(direct)
                last |= dict.fromkeys(ids, len(done) - 1)
                continue
            if direct and not any(one.source == move.target.name for one in between):  # its last host was free
                done[place] = direct
                continue
        done.append(move)
        last |= dict.fromkeys(ids, len(done) - 1)
    return list(filter(None, done))
