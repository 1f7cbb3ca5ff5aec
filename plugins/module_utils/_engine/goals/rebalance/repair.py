"""Mends faults with the fewest moves: greedily, by a look ahead where that is stuck, and then by a shorter way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from ...fit.assignments import Bundle
from ...model import Vm
from ...model.move_cost import move_cost
from .blocking_vms import in_the_way
from .board import Board, Move
from .faults import BROKEN_RULE, Faults, Subject
from .stopovers import stopovers

# Work, as `Board.work` counts it.
_FOR_ONE_FAULT = 8_000
_FOR_A_ROUND = 24_000
_LONGEST_LOOK = 8  # moves
_LONGEST_SEARCH = 40
_LONGER = 3  # than the plan in hand, which a plan that mends more may be
_WIDTH = 4  # the hosts that a search tries for one bundle


class Repair:
    def __init__(self, board: Board, faults: Faults, thorough: bool) -> None:
        """Only a `thorough` one moves VMs that are not at fault to make room, or gives up spread for a hard rule."""
        self._board = board
        self._faults = faults
        self._thorough = thorough
        self._work_limit = 0
        self._round_limit = 0

    def run(self) -> None:
        """It ends on a round that finds nothing, which is the round that a second run would begin with."""
        start, subjects = len(self._board.moves), set(self._faults.found)
        while self._round():
            self._round_limit = self._board.work + _FOR_A_ROUND
            self._shorten(start, subjects, _FOR_A_ROUND // 2)
            while self._start_over(start, subjects):
                self._shorten(start, subjects, _FOR_ONE_FAULT)

    def _round(self) -> bool:
        board, faults = self._board, self._faults
        before, self._round_limit = faults.harm, board.work + _FOR_A_ROUND
        for subject in self._worst_first():
            start = len(board.moves)
            while move := self._best_move(subject):
                self._make(move)
            self._shorten(start, {subject}, _FOR_ONE_FAULT)
        if faults.harm == before:
            self._round_limit = board.work + _FOR_A_ROUND
            for subject in self._worst_first():
                if not self._look_ahead(subject) and self._thorough:
                    self._clear_the_way(subject)
        if faults.harm == before and self._thorough:
            for subject in (one for one in self._worst_first() if one.kind == "vm"):
                self._by_way_of_a_spare(subject)
        return faults.harm < before

    def _worst_first(self) -> list[Subject]:
        found = self._faults.found
        return sorted(found, key=lambda subject: (found[subject].harm < BROKEN_RULE, found[subject].need, subject))

    def _best_move(self, subject: Subject) -> Move | None:
        """The one that mends most for each VM moved, and then the cheapest."""
        board, faults = self._board, self._faults
        before, ranked = faults.harm, []
        alike = set()
        for bundle in self._culprits([subject]):
            # On a full host, VMs of one size that are in no group mend the same.
            plain = subject.kind == "host" and len(bundle) == 1 and not board.ledger.groups.of(bundle[0])
            kind = (board.loads.weight(bundle), bundle[0].rules, bundle[0].mobility.kind) if plain else bundle[0].id
            if kind not in alike and len(bundle) <= board.moves_left and (move := next(self._options(bundle), None)):
                alike.add(kind)
                self._make(move)
                if faults.harm < before:
                    rank = (faults.harm - before) // len(bundle), board.cost(move).rank, board.loads.weight(bundle)
                    ranked.append((rank, move))
                self._take_back()
        return min(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def _look_ahead(self, subject: Subject) -> bool:
        """Makes the shortest run of moves that mends anything, if it finds one."""
        self._allow_work(_FOR_ONE_FAULT)
        lengths = range(1, min(_LONGEST_LOOK, self._board.moves_left) + 1)
        return any(self._search({subject}, {}, self._faults.harm - 1, length, {}, {}) for length in lengths)

    def _clear_the_way(self, subject: Subject) -> None:
        """Moves VMs off one host until a culprit fits there, which can take more moves than a search looks ahead."""
        board, start, before = self._board, len(self._board.moves), self._faults.harm
        for bundle in self._culprits([subject]) if board.work < self._round_limit + _FOR_A_ROUND else ():
            for host, guests in in_the_way(board, bundle):
                for other in (*guests, *(one for one in board.movable(host.name) if one not in guests)):
                    if not board.fits(bundle, host) and (move := next(self._options(other), None)):
                        self._make(move)
                if board.bundle_of(bundle[0]) == bundle and board.fits(bundle, host):
                    self._make(Move(bundle, host))
                if self._faults.harm < before and board.moves_left >= 0:
                    return
                while len(board.moves) > start:
                    self._take_back()

    def _by_way_of_a_spare(self, subject: Subject) -> None:
        """Lets a VM that is on a wrong host wait on another, so that VMs that want each other's hosts can swap."""
        board, start, before = self._board, len(self._board.moves), self._faults.harm
        for bundle in self._culprits([subject]) if board.work < self._round_limit + 2 * _FOR_A_ROUND else ():
            for stopover in list(islice(stopovers(board, bundle), _WIDTH)):
                self._make(stopover)
                while subject in self._faults.found and self._go_round(subject):
                    pass
                if subject not in self._faults.found and self._faults.harm < before and board.moves_left >= 0:
                    return
                while len(board.moves) > start:
                    self._take_back()

    def _go_round(self, waiting: Subject) -> bool:
        """Makes the next move of a ring: the waiting VM's own, or that of a VM for the host that was left last."""
        board = self._board
        move = self._best_move(waiting)
        left = board.fleet.hosts[board.moves[-1].source]
        if move is None and left.name in board.in_play:
            misplaced = self._culprits(sorted(one for one in self._faults.found if one.kind == "vm"))
            move = next((Move(bundle, left) for bundle in misplaced if board.fits(bundle, left)), None)
        if move:
            self._make(move)
        return move is not None

    def _shorten(self, start: int, subjects: set[Subject], work: int) -> None:
        """Puts fewer moves that do as well in the place of those since `start`, if it finds such."""
        self._replace(start, subjects, self._faults.harm, -1, work)

    def _start_over(self, start: int, subjects: set[Subject]) -> bool:
        """Looks for moves that mend more, since the first choices may have taken room that a later fault needed."""
        mendable = bool(self._culprits(self._faults.found))
        return mendable and self._replace(start, subjects, self._faults.harm - 1, _LONGER, _FOR_ONE_FAULT)

    def _replace(self, start: int, subjects: set[Subject], harm: int, more: int, work: int) -> bool:
        """Tries to reach that harm with up to so many moves more than those since `start`, in their place."""
        board, made = self._board, self._board.moves[start:]
        most = sum(len(move.bundle) for move in made) + min(more, board.moves_left)
        if not 0 < most <= _LONGEST_SEARCH or board.work > self._round_limit:
            return False
        left = {subject: self._faults.need(subject) for subject in subjects}
        for _ in made:
            self._take_back()
        self._allow_work(work)
        if any(self._search(subjects, left, harm, n, {}, {}) for n in range(max(self._floor(left), 1), most + 1)):
            return True
        for move in made:
            self._make(move)
        return False

    def _allow_work(self, work: int) -> None:
        self._work_limit = min(self._board.work + work, self._round_limit)

    def _search(
        self,
        subjects: set[Subject],
        left: Mapping[Subject, int],
        harm: int,
        length: int,
        moved: dict[str, str],
        seen: dict[frozenset[tuple[str, str]], int],
    ) -> bool:
        """Leaves on the board at most `length` moves that bring the harm down so far, or else none."""
        if self._faults.harm <= harm:
            return True
        state = frozenset(moved.items())
        if not length or self._board.work > self._work_limit or seen.get(state, 0) >= length:
            return False
        seen[state] = length
        spare = length - max(self._floor(left), 1)
        for bundle in self._worth_moving(subjects, spare):
            for move in list(islice(self._options(bundle), _WIDTH)) if len(bundle) <= length else ():
                self._make(move)
                now = moved | {vm.id: move.target.name for vm in bundle}
                wider = subjects | self._faults.touched_by(move)
                if self._search(wider, left, harm, length - len(bundle), now, seen):
                    return True
                self._take_back()
            if self._board.work > self._work_limit:
                break
        return False

    def _floor(self, left: Mapping[Subject, int]) -> int:
        """No fewer moves can bring the faults down to what may be `left` of them. Those with no VM in common add up."""
        found = self._faults.found
        needs = [(found[one].need - rest, one) for one, rest in left.items() if one in found and found[one].need > rest]
        self._board.work += len(left) // 8
        total, counted = 0, set[str]()
        for need, subject in sorted(needs, reverse=True):
            if counted.isdisjoint(ids := [vm.id for vm in found[subject].culprits]):
                total += need
                counted.update(ids)
        return total

    def _worth_moving(self, subjects: Iterable[Subject], spare: int) -> Iterator[Bundle]:
        """The bundles at fault, and then, for each move to spare, those that stand in the way of the last lot."""
        lot = self._culprits(sorted(subjects)) if spare >= 0 else []
        known = {bundle[0].id for bundle in lot}
        yield from lot
        for _ in range(spare if self._thorough else 0):
            blocked, lot = lot, []
            for bundle in (other for one in blocked for _, guests in in_the_way(self._board, one) for other in guests):
                if bundle[0].id not in known:
                    known.add(bundle[0].id)
                    lot.append(bundle)
                    yield bundle

    def _culprits(self, subjects: Iterable[Subject]) -> list[Bundle]:
        found = self._faults.found
        vms: dict[str, Vm] = {vm.id: vm for one in subjects if one in found for vm in found[one].culprits}
        hosts = dict.fromkeys(self._board.vms[id].host for id in vms)
        bundles = [one for host in hosts for one in self._board.movable(host) if any(vm.id in vms for vm in one)]
        # Of like VMs, the first is the one that moves.
        return sorted(bundles, key=lambda bundle: move_cost(self._board.fleet, bundle).copies.disk)

    def _options(self, bundle: Bundle) -> Iterator[Move]:
        return self._board.options(bundle, keeping_spread=not self._thorough)

    def _make(self, move: Move) -> None:
        self._board.make(move)
        self._faults.moved(move)

    def _take_back(self) -> None:
        self._faults.moved(self._board.take_back())
