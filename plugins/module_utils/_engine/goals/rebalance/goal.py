"""Moves the VMs that have `move: auto`: to mend rules, to even out load, or to empty hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from ...fit.resources import CAPACITIES, capacity_of
from ...model import NO_NAMES, Fleet, Names, Obstacle, Vm, by_name
from ...model.policy import Policy
from ...plan.draft import Draft
from ...plan.ordering import arrival_order, ordered
from ...speed import altered, without_collection
from ...steps import Blocker, MoveVm
from ..scope import Scope
from .balancer import Balancer
from .board import Board, Move
from .faults import EVERY_KIND, Faults
from .movers import HOW_TO_OPT_IN
from .remaining_violations import why_it_stays, why_no_host
from .repair import Repair
from .vacating import vacate

GOALS = ("rules", "balance", "pack")
MIN_GAIN = Fraction(5, 100)


@dataclass(frozen=True)
class Rebalance:
    goal: str = "balance"
    max_moves: int | None = None
    watermark: Fraction | None = None
    min_gain: Fraction = MIN_GAIN
    must_move: Names = NO_NAMES  # names or ids
    allow: Names = NO_NAMES
    origins: Mapping[str, str] = field(default_factory=dict)  # by VM id, the hosts where a saved plan found its VMs

    @property
    def scope(self) -> Scope:
        return Scope(everything=True)

    def covers(self, vm: Vm) -> bool:
        return vm.rules.move == "auto" and vm.unfinished is not None and vm.unfinished.action == "move"

    def to_inspect(self, fleet: Fleet) -> list[Vm]:
        return [vm for name in sorted(self.must_move) for vm in fleet.matching(name) if vm.rules.move == "auto"]

    def might_move(self, fleet: Fleet, policy: Policy) -> Names:
        return _uninspected(fleet, self._plan(hopefully(fleet), policy)[0])

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        moves, blockers = self._plan(hopefully(fleet), policy)
        if _uninspected(fleet, moves):  # nothing more can be learned, as of a fleet file
            moves, blockers = self._plan(fleet, policy)
        if {move.source for move in moves}.isdisjoint(move.target.name for move in moves):  # any order will do
            moves.sort(key=lambda move: arrival_order(move.bundle[0])[0])
        steps = [MoveVm.to(vm, move.target.name, "rebalance") for move in moves for vm in move.bundle]
        restarted = (fleet.vms[step.vm_id] for step in steps if step.mode == "restart")
        draft = Draft(
            fleet,
            policy,
            blockers=tuple(blockers),
            warnings=tuple(f"{vm.name}: {caveat}" for vm in restarted for caveat in vm.mobility.caveats),
            allow=self.allow,
            optional_moves="rebalance",
            max_moves=self.max_moves,
        )
        return ordered(draft, steps)

    def board(self, fleet: Fleet, policy: Policy) -> Board:
        strategy = {"rules": policy.strategy, "balance": "spread", "pack": "pack"}[self.goal]
        return Board(fleet, replace(policy, strategy=strategy), self.allow, self.max_moves, self.watermark)

    @without_collection()
    def _plan(self, fleet: Fleet, policy: Policy) -> tuple[list[Move], list[Blocker]]:
        board = self.board(fleet, policy)
        blockers = [Blocker.on(vm, obstacle) for vm in self._named(fleet) if (obstacle := self._drill(board, vm))]
        if self.goal == "rules":
            Repair(board, Faults(board, EVERY_KIND), thorough=True).run()
        elif self.goal == "pack":
            vacate(board, capped=self.max_moves is not None)
        else:
            self._balance(board)
        board.straighten()
        return board.moves, blockers

    def _balance(self, board: Board) -> None:
        """It also joins split affinity groups, since that is how a run that was cut short can leave them."""
        if self.watermark is not None:
            Repair(board, Faults(board, ("host", "affinity")), thorough=False).run()
            return
        Repair(board, Faults(board, ("affinity",)), thorough=False).run()
        while True:
            for capacity in CAPACITIES:
                hosts = [host for host in board.hosts if capacity_of(host) is capacity]
                Balancer(board, hosts, float(self.min_gain)).run()
            count = len(board.moves)
            Repair(board, Faults(board, ("affinity",)), thorough=False).run()
            if len(board.moves) == count:
                return

    def _named(self, fleet: Fleet) -> list[Vm]:
        found = {}
        for name in sorted(self.must_move):
            if (vm := fleet.find(name, "must_move")) is None:
                raise fleet.not_found(name, "must_move")
            found[vm.id] = vm
        return sorted(found.values(), key=by_name)

    def _drill(self, board: Board, vm: Vm) -> Obstacle | None:
        """Moves a VM of `must_move`, unless it has left its host already, or says why it cannot."""
        bundle = board.bundle_of(vm)
        if bundle[0].host == self.origins.get(vm.id, vm.host):
            if obstacle := why_it_stays(board, board.vms[vm.id]):
                how = f". {HOW_TO_OPT_IN}" if obstacle.reason == "not_opted_in" else ""
                return replace(obstacle, message=obstacle.message + how)
            if len(bundle) > board.moves_left:
                return Obstacle("max_moves", f"moving it would take more than the {self.max_moves} of `max_moves`")
            if (move := next(board.options(bundle, keeping_spread=False), None)) is None:
                return why_no_host(board, bundle)
            board.make(move)
        board.hold(bundle)
        return None


def hopefully(fleet: Fleet) -> Fleet:
    """The fleet as it would be if each VM that has opted in, and has not been inspected, could move."""
    unknown = [vm for vm in fleet.vms.values() if vm.mobility.kind == "unknown" and vm.rules.move == "auto"]
    hoped = (altered(vm, mobility=altered(vm.mobility, kind="live")) for vm in unknown)
    return fleet.with_vms(hoped) if unknown else fleet


def _uninspected(fleet: Fleet, moves: Sequence[Move]) -> Names:
    return frozenset(vm.id for move in moves for vm in move.bundle if fleet.vms[vm.id].mobility.kind == "unknown")
