"""Evens out measured load, by the move that repays its cost best, for as long as any does."""

from __future__ import annotations

import heapq
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...analysis.heat import HOT_CPU
from ...fit.assignments import Bundle
from ...model.move_cost import move_cost
from .board import Board, Move
from .busy import Busy, Shares, Use
from .effort import effort
from .imbalance_score import NOTHING
from .stalls import MOST_ROUNDS, Stalls

_PRICE = 2.5  # the strain that a move must take away, for each unit of effort and of `min_gain`
# A run begins only for a move that is clearly worth it, so that the next one does not find what this one just missed.
_TO_BEGIN = 1.25
_FEW_HOSTS, _TARGETS = 32, 4  # with more hosts, a VM is weighed against so many of the coolest that might take it
_SWAPPING_HOSTS, _SWAPPED = 6, 4  # the hottest hosts try swaps, of so many of their VMs with so many hosts
_PEAKY = 0.2  # the standard deviation of a host's share of cpu, above which its mean says little


class Offer(NamedTuple):
    worth: float  # the strain that it takes away, for each unit of effort
    moves: tuple[Move, ...]


class Cooling:
    def __init__(self, board: Board, busy: Busy, min_gain: float) -> None:
        self._board, self._busy, self._min_gain = board, busy, min_gain
        self._stalls = Stalls(board, busy)
        self._hosts = {host.name: host for host in board.hosts if board.loads.limit[host.name][0] > 0}
        self._width = len(self._hosts) if len(self._hosts) <= _FEW_HOSTS else _TARGETS
        self._price = max(_PRICE * min_gain, NOTHING)
        self._refused: dict[str, set[str]] = defaultdict(set)  # hosts, by the id of a bundle's first VM
        self._efforts: dict[str, float] = {}

    def run(self) -> None:
        """It ends on a round that finds nothing, which is the round that a second run would begin with."""
        if len(self._hosts) < 2:
            return
        for _ in range(MOST_ROUNDS):
            start = len(self._board.moves)
            self._start_afresh()
            if any(self._best_from(name, self._price * _TO_BEGIN) for name in self._hosts):
                self._make_all()
            while self._swap():
                pass
            if len(self._board.moves) == start and not self._stalls.relieve():
                return

    def sources(self) -> list[str]:
        """The hosts that a VM might leave, whatever it uses."""
        if len(self._hosts) < 2:
            return []
        self._start_afresh()
        wanting = (self._may_give, self._peaks, self._stalls.wants_relief)
        return [name for name in self._hosts if any(wants(name) for wants in wanting)]

    def _make_all(self) -> None:
        heap = [(-offer.worth, name) for name in self._hosts if (offer := self._best_from(name, self._price))]
        heapq.heapify(heap)
        while heap:
            _, name = heapq.heappop(heap)
            if offer := self._best_from(name, self._price):
                if not heap or offer.worth >= -heap[0][0] * (1 if self._width > _TARGETS else 0.5):
                    self._board.redo(offer.moves)
                    self._changed(*offer.moves)
                heapq.heappush(heap, (-offer.worth, name))

    def _may_give(self, name: str) -> bool:
        """It is above the average in a resource, and far enough above the coolest host."""
        return any(
            level > usual and level - order[0][0] >= self._min_gain - NOTHING
            for level, usual, order in zip(self._levels[name], self._usual, self._by_level, strict=True)
        )

    def _peaks(self, name: str) -> bool:
        """It is hot by turns. Another host may be just as hot at other times, and then a swap helps both."""
        return self._levels[name][1] >= HOT_CPU and self._busy.swing(name) >= _PEAKY

    def _best_from(self, source: str, price: float) -> Offer | None:
        if not self._may_give(source):
            return None
        best = None
        for relief, bundle, use in self._reliefs(source):
            if relief / self._least_effort(bundle) <= price:
                break
            for offer in self._offers(bundle, use, relief, price):
                if self._is_allowed(offer.moves[0], use):
                    best, price = offer, offer.worth
                    break
        return best

    def _reliefs(self, source: str) -> list[tuple[float, Bundle, Use]]:
        """The strain that each bundle would take off its host. The one that could be worth most comes first."""
        busy, strain = self._busy, self._strains[source]
        uses = [(one, busy.use(one)) for one in self._board.balanced(source) if len(one) <= self._board.moves_left]
        found = [(strain - busy.strain_with(source, busy.on[source], use, -1), one, use) for one, use in uses]
        return sorted(found, key=lambda one: -one[0] / self._least_effort(one[1]))

    def _offers(self, bundle: Bundle, use: Use, relief: float, price: float) -> Iterator[Offer]:
        """The moves of a bundle that are worth more than the price by the figures alone, best first.

        Cooler hosts are weighed a few at a time, and the next few only if all of those were refused.
        """
        busy, targets = self._busy, self._targets(bundle)
        while some := list(islice(targets, self._width)):
            offers = []
            for name in some:
                gain = relief + self._strains[name] - busy.strain_with(name, busy.on[name], use, 1)
                if gain > price * self._least_effort(bundle):
                    move = Move(bundle, self._hosts[name])
                    offers.append(Offer(gain / self._effort(move), (move,)))
            yield from sorted((one for one in offers if one.worth > price), key=lambda one: -one.worth)
            if not offers:
                return

    def _targets(self, bundle: Bundle) -> Iterator[str]:
        """Those with a replica first, and then the coolest, but for those that plainly have no room."""
        free, refused = self._board.ledger.free, self._refused[bundle[0].id]
        (memory, cpu), replicas = self._board.loads.weight(bundle), bundle[0].mobility.replicas
        yield from sorted(self._hosts.keys() & replicas - refused - {bundle[0].host}) if replicas else ()
        for _, name in self._by_heat:
            if name == bundle[0].host and self._width == _TARGETS:
                return
            roomy = free["memory", name] >= memory and free["cpu", name] >= cpu
            if roomy and name != bundle[0].host and name not in refused and name not in replicas:
                yield name

    def _is_allowed(self, move: Move, use: Use) -> bool:
        if not (self._is_harmless(move.source, move.target.name, use) and self._is_founded(move, use)):
            return False
        if self._stalls.admits(move) and self._board.keeps_spread(move) and self._board.fits(*move):
            return True
        self._refused[move.bundle[0].id].add(move.target.name)
        return False

    def _is_harmless(self, source: str, target: str, use: Use) -> bool:
        """It gains `min_gain` in some resource, and leaves no share worse than the worst one is."""
        busy, before = self._busy, self._levels[source]
        there = busy.on[target].plus(use)
        after = busy.levels(target, there)
        if all(old - new < self._min_gain - NOTHING for old, new in zip(before, after, strict=True)):
            return False
        if any(new > max(order[-1][0], *before) + NOTHING for new, order in zip(after, self._by_level, strict=True)):
            return False
        # Parting VMs that peak together lowers the peak, and may well raise a mean.
        most = max(self._by_mean[-1][0], HOT_CPU if busy.swing(source) >= _PEAKY else 0)
        return max(busy.means(target, there)) <= most + NOTHING

    def _is_founded(self, move: Move, use: Use) -> bool:
        """A guess may keep a VM off a host. It drives one off only where the allocated sizes would do that too."""
        busy, loads, source, target = self._busy, self._board.loads, move.source, move.target.name
        if (sure := busy.on[source].sure) == busy.on[source]:
            return True
        relief = busy.strain(source, sure) - busy.strain_with(source, sure, use.sure, -1)
        burden = busy.strain_with(target, busy.on[target], use, 1) - self._strains[target]
        if relief - burden > self._price * self._effort(move):
            return True
        if busy.only_measured or any(vm.id in busy.measured.doubted for vm in self._board.guests(source)):
            return False
        weight, limits = loads.weight(move.bundle), loads.limit[target]
        after = (
            share + part / max(limit, 1)
            for share, part, limit in zip(loads.shares(target), weight, limits, strict=True)
        )
        return max(loads.shares(source)) - max(after) >= self._min_gain - NOTHING

    def _swap(self) -> bool:
        """Where no single move helps a hot host, one of its VMs may change places with a calmer one."""
        hottest = [name for _, name in self._by_heat[: -_SWAPPING_HOSTS - 1 : -1] if max(self._levels[name]) >= HOT_CPU]
        for source in hottest:
            if (self._may_give(source) or self._peaks(source)) and self._busy.on[source].sure == self._busy.on[source]:
                offers = sorted(self._swaps(source), key=lambda one: -one.worth)
                if any(self._try(offer.moves) or self._try(offer.moves[::-1]) for offer in offers[:_SWAPPED]):
                    return True
        return False

    def _swaps(self, source: str) -> Iterator[Offer]:
        busy, board = self._busy, self._board
        for _, bundle, use in self._reliefs(source)[:_SWAPPED]:
            for name in (name for _, name in self._by_heat[:_SWAPPED] if name != source):
                for other in (one for one in board.balanced(name) if len(one) + len(bundle) <= board.moves_left):
                    net = use.plus(busy.use(other), -1)
                    gain = self._strains[source] - busy.strain_with(source, busy.on[source], net, -1)
                    gain -= busy.strain_with(name, busy.on[name], net, 1) - self._strains[name]
                    moves = Move(other, self._hosts[source]), Move(bundle, self._hosts[name])
                    if gain > 0 and (worth := gain / sum(map(self._effort, moves))) > self._price * _TO_BEGIN:
                        # What it takes back must not leave the hot host worse off either.
                        kept = max(busy.levels(source, busy.on[source].plus(net, -1))) <= max(self._levels[source])
                        if kept and self._is_harmless(source, name, net):
                            yield Offer(worth, moves[::-1])

    def _try(self, moves: tuple[Move, ...]) -> bool:
        board, start = self._board, len(self._board.moves)
        for move in moves:
            if not (self._stalls.admits(move) and board.keeps_spread(move) and board.fits(*move)):
                board.back_to(start)
                return False
            board.make(move)
        self._changed(moves[0])
        return True

    def _least_effort(self, bundle: Bundle) -> float:
        if len(bundle) > 1 or (found := self._efforts.get(bundle[0].id)) is None:
            found = effort(move_cost(self._board.fleet, bundle), len(bundle))
        return self._efforts.setdefault(bundle[0].id, found) if len(bundle) == 1 else found

    def _effort(self, move: Move) -> float:
        if not any(vm.disks or vm.mobility.restart_only for vm in move.bundle):
            return self._least_effort(move.bundle)
        return effort(move_cost(self._board.fleet, move.bundle, move.target.name), len(move.bundle))

    def _changed(self, move: Move) -> None:
        for name in (move.source, move.target.name):
            for order, entry in zip(self._orders, self._entries[name], strict=True):
                del order[bisect_left(order, entry)]
            for order, entry in zip(self._orders, self._note(name), strict=True):
                insort(order, entry)

    def _note(self, name: str) -> tuple[tuple[float, str], ...]:
        """Works out a host's figures, and returns its entry for each of the orders."""
        busy = self._busy
        memory, cpu = self._levels[name] = busy.levels(name)
        self._strains[name] = busy.strain(name, busy.on[name])
        self._entries[name] = tuple((one, name) for one in (memory, cpu, memory**3 + cpu**3, max(busy.means(name))))
        return self._entries[name]

    def _start_afresh(self) -> None:
        self._levels: dict[str, Shares] = {}
        self._strains: dict[str, float] = {}
        self._entries: dict[str, tuple[tuple[float, str], ...]] = {}
        self._orders = [sorted(column) for column in zip(*map(self._note, self._hosts), strict=True)]
        *self._by_level, self._by_heat, self._by_mean = self._orders
        self._usual = [sum(level for level, _ in order) / len(order) for order in self._by_level]
        self._refused.clear()
