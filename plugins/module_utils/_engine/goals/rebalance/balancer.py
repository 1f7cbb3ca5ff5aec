"""Evens out the load of some hosts, by the best move again and again.

That can end where no single move helps, with one resource even and the other far from it. So a small fleet is also
tried by detours, and each move gets a second thought.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...fit.assignments import Bundle
from ...model import NO_NAMES, Host, Names
from ...model.move_cost import disk_to_copy
from .board import Board, Move
from .effort import disk_effort
from .imbalance_score import LEVEL, NOTHING, ImbalanceScore, Leaning
from .loads import Pair

_FEW_HOSTS = 32  # up to so many, all are asked for their best move at each step
_NEAR_ENOUGH = 0.5  # with more, a move is made if it gains this share of the best that any host last offered
_LEANINGS: tuple[Leaning, ...] = ((1, 0.5), (0.5, 1), (1, 0.1), (0.1, 1))
_SECOND_THOUGHTS = 2  # rounds
# Work is counted in bundles weighed.
_WORK_FOR_BETTER = 60_000
_WORK_FOR_EACH_VM = 1_000

RatedMove = tuple[float, Move]  # with what it gains for each VM, and for each unit of effort


class Way(NamedTuple):
    """How an attempt sets out. Each ends by the plain way."""

    leaning: Leaning = LEVEL
    waiting: Pair | None = None  # bundles of this weight stay where they are
    only_on: str | None = None  # on this host alone


class Outcome(NamedTuple):
    unevenness: float
    moves: list[Move]


class Piece(NamedTuple):
    """A bundle, with the effort of moving it to any host but those that are `shut`."""

    bundle: Bundle
    weight: Pair
    effort: float
    shut: Names = NO_NAMES


_PLAIN = Way()


class Balancer:
    def __init__(self, board: Board, hosts: Sequence[Host], min_gain: float) -> None:
        self._board = board
        self._hosts = {host.name: host for host in hosts if board.loads.limit[host.name][0] > 0}
        self._min_gain = min_gain
        self._work = self._enough_work = 0
        self._most_work = _WORK_FOR_EACH_VM * len(board.vms) + 20 * _WORK_FOR_BETTER
        self._restarting = self._met_a_restart = False
        self._refused: dict[str, set[str]] = defaultdict(set)  # hosts, by the id of a bundle's first VM
        self._pieces: dict[str, tuple[list[Bundle], list[Piece]]] = {}

    def run(self) -> None:
        """It ends on a round that finds nothing, which is the round that a second run would begin with."""
        while len(self._hosts) > 1 and self._work < self._most_work and self._round():
            self._board.straighten()

    def _round(self) -> bool:
        board, start = self._board, len(self._board.moves)
        if len(self._hosts) > _FEW_HOSTS:
            self._descend(_PLAIN)
            return len(board.moves) > start
        self._enough_work = self._work + _WORK_FOR_BETTER
        best = self._better(self._attempt(_PLAIN), [Way(leaning) for leaning in _LEANINGS])
        best = self._better(best, self._without_each(best.moves))
        board.redo(best.moves)
        return bool(best.moves)

    def _better(self, best: Outcome, ways: Sequence[Way]) -> Outcome:
        at_first = self._scales_now().unevenness
        # A longer way must gain enough more to be worth its moves.
        price = self._min_gain / len(self._hosts) / 4
        for way in (way for way in ways if self._work < self._enough_work):
            other = self._attempt(way)
            priced = other.unevenness + price * (self._effort(other.moves) - self._effort(best.moves))
            if other.unevenness < at_first - NOTHING and priced < best.unevenness - NOTHING:
                best = other
        return best

    def _effort(self, moves: Sequence[Move]) -> float:
        return sum(disk_effort(self._board.cost(move).copies.disk) for move in moves)

    def _without_each(self, moves: Sequence[Move]) -> list[Way]:
        """Ways that first do without VMs like one of these: the best move can use up the room for two good ones."""
        made = dict.fromkeys((self._board.loads.weight(move.bundle), move.source) for move in reversed(moves))
        anywhere = dict.fromkeys((weight, None) for weight, _ in made)
        return [Way(leaning, *kept) for each in (anywhere, made) for leaning in (LEVEL, *_LEANINGS) for kept in each]

    def _attempt(self, way: Way) -> Outcome:
        """Its moves are taken back."""
        start = len(self._board.moves)
        for each in dict.fromkeys((way, _PLAIN)):
            self._descend(each)
        for _ in range(_SECOND_THOUGHTS):
            if not self._think_again(start):
                break
            self._descend(_PLAIN)
        return Outcome(self._scales_now().unevenness, self._board.back_to(start))

    def _descend(self, way: Way) -> None:
        """A VM is restarted only for what moves without downtime cannot do."""
        self._start_afresh(way, restarting=False)
        self._make_all()
        if self._met_a_restart and not way.waiting:
            self._start_afresh(way, restarting=True)
            self._make_all()

    def _make_all(self) -> None:
        for _, move in iter(self._best_of_all, None) if len(self._hosts) <= _FEW_HOSTS else self._from_a_heap():
            self._board.make(move)
            self._scales.changed(move.source)
            self._scales.changed(move.target.name)
            if self._work > self._most_work:
                return

    def _from_a_heap(self) -> Iterator[RatedMove]:
        heap = [(-found[0], name) for name in self._hosts if (found := self._weighed(name))]
        heapq.heapify(heap)
        while heap and self._board.moves_left:
            _, name = heapq.heappop(heap)
            good_enough = -heap[0][0] * _NEAR_ENOUGH if heap else 0
            if offer := self._best_from(name, good_enough):
                if offer[0] >= good_enough:
                    yield offer
                heapq.heappush(heap, (-offer[0], name))

    def _think_again(self, start: int) -> bool:
        """Takes each move back, and makes the best one there is then. An early choice is seldom right at the end."""
        board, changed = self._board, False
        for move in board.moves[start:]:
            place = next(place for place, one in enumerate(board.moves) if one is move)
            if self._work < self._enough_work and self._can_be_taken_back(place):
                before = self._scales_now().unevenness
                board.take_back(place)
                self._start_afresh(_PLAIN, restarting=bool(move.restarts))
                gain, other = self._best_of_all() or (0, None)
                better = self._scales.unevenness - gain < before - NOTHING
                board.redo([move] if not better else [other] if other else [])
                changed |= better
        return changed

    def _can_be_taken_back(self, place: int) -> bool:
        move, *later = self._board.moves[place:]
        if self._board.guard or self._board.spread_groups(move.bundle) or any(vm.rules.affinity for vm in move.bundle):
            return False
        return not any(one.target.name == move.source or one.bundle[0].id == move.bundle[0].id for one in later)

    def _best_of_all(self) -> RatedMove | None:
        best: RatedMove | None = None
        for name in self._hosts:
            offer = self._best_from(name, best[0] if best else 0)
            best = offer if offer and (best is None or offer[0] > best[0]) else best
        return best

    def _best_from(self, source: str, good_enough: float) -> RatedMove | None:
        """The fit check is spared an offer that is not good enough."""
        while offer := self._weighed(source):
            gain, move = offer
            if gain < good_enough or self._is_allowed(move):
                return offer
            # The lightest hosts up to the first that will do, or each would cost a look at all of this host's VMs.
            refused = self._refused[move.bundle[0].id]
            refused.add(move.target.name)
            for name in self._scales.lightest_first(self._board.loads.weight(move.bundle)):
                if name == source or (name not in refused and self._is_allowed(Move(move.bundle, self._hosts[name]))):
                    break
                refused.add(name)
        return None

    def _is_allowed(self, move: Move) -> bool:
        if not (self._board.keeps_spread(move) and self._board.fits(*move)):
            return False
        self._met_a_restart |= bool(move.restarts)
        return self._restarting or not move.restarts

    def _weighed(self, source: str) -> RatedMove | None:
        """The best move off a host by the figures alone."""
        board, refusals = self._board, self._refused
        best: tuple[float, Bundle, str] | None = None
        seen: set[Pair] = {(0, 0)}
        if self._way.waiting and self._way.only_on in (None, source):
            seen.add(self._way.waiting)
        for bundle, weight, effort, shut in self._pieces_on(source):
            if weight in seen or len(bundle) > board.moves_left:
                continue
            if not (refused := refusals.get(bundle[0].id)) and len(bundle) == 1 and not shut:
                seen.add(weight)
            self._work += 1
            closed = shut.union(refused or ()) if shut else refused or ()
            gain, target = self._scales.best_target(source, weight, closed, effort)
            if target and (best is None or gain / len(bundle) / effort > best[0]):
                best = gain / len(bundle) / effort, bundle, target
        return (best[0], Move(best[1], self._hosts[best[2]])) if best else None

    def _pieces_on(self, host: str) -> list[Piece]:
        """The cheapest first, so that of like VMs it is the one that is weighed."""
        bundles, (known, pieces) = self._board.movable(host), self._pieces.get(host, (None, []))
        if known is not bundles:  # the board makes a new list when a host's guests change
            pieces = sorted((one for bundle in bundles for one in self._pieces_of(bundle)), key=lambda one: one.effort)
            self._pieces[host] = bundles, pieces
        return pieces

    def _pieces_of(self, bundle: Bundle) -> Iterator[Piece]:
        """One for each effort that a move of it can take, which is less to a host with a replica."""
        fleet, weight = self._board.fleet, self._board.loads.weight(bundle)
        replicas = NO_NAMES.union(*(vm.mobility.replicas for vm in bundle)) & self._hosts.keys()
        other = next((name for name in self._hosts if name not in replicas and name != bundle[0].host), None)
        for name in (*sorted(replicas), *filter(None, [other])):
            shut = frozenset(self._hosts.keys() - {name} if name in replicas else replicas)
            yield Piece(
                bundle, weight, disk_effort(sum(disk_to_copy(fleet, vm, name) for vm in bundle if vm.disks)), shut
            )

    def _scales_now(self, leaning: Leaning = LEVEL) -> ImbalanceScore:
        return ImbalanceScore(self._board.loads, self._hosts, self._min_gain, leaning)

    def _start_afresh(self, way: Way, restarting: bool) -> None:
        """Forgets all that is not on the board, the rounding of running sums included."""
        self._way, self._scales = way, self._scales_now(way.leaning)
        self._restarting, self._met_a_restart = restarting, False
        self._refused.clear()
