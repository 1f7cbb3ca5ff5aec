"""Moves the VMs that have `move: auto`: to mend rules, to even out load, or to empty hosts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from ...analysis.failover import hosts_at_risk
from ...fit.resources import CAPACITIES, capacity_of
from ...model import NO_NAMES, Fleet, Names, Obstacle, Vm, by_name
from ...model.measured import NOT_MEASURED, Measured
from ...model.move_cost import disk_to_copy
from ...model.policy import Policy
from ...plan.draft import Draft
from ...plan.effects import fleet_after
from ...plan.ordering import arrival_order, ordered
from ...speed import altered, without_collection
from ...steps import Blocker, MoveVm
from ..scope import Scope
from .balancer import Balancer
from .board import Board, Move
from .busy import Busy
from .cooling import Cooling
from .failover_guard import MoveGuard
from .faults import EVERY_KIND, Faults
from .movers import HOW_TO_OPT_IN
from .remaining_violations import why_it_stays, why_no_host
from .repair import Repair
from .vacating import vacate
from .watermark import Watermark

GOALS = ("rules", "balance", "pack")
BASES = ("auto", "measured", "allocated")
MIN_GAIN = Fraction(5, 100)
_ROUNDS_TIMES_VMS, _MOST_ROUNDS = 20_000, 8


@dataclass(frozen=True)
class Rebalance:
    goal: str = "balance"
    max_moves: int | None = None
    watermark: Fraction | None = None
    min_gain: Fraction = MIN_GAIN
    must_move: Names = NO_NAMES  # names or ids
    allow: Names = NO_NAMES
    origins: Mapping[str, str] = field(default_factory=dict)  # by VM id, the hosts where a saved plan found its VMs
    basis: str = "auto"
    measured: Measured = NOT_MEASURED

    @property
    def scope(self) -> Scope:
        return Scope(everything=True)

    def covers(self, vm: Vm) -> bool:
        return vm.rules.move == "auto" and vm.unfinished is not None and vm.unfinished.action == "move"

    def to_inspect(self, fleet: Fleet) -> list[Vm]:
        return [vm for name in sorted(self.must_move) for vm in fleet.matching(name) if vm.rules.move == "auto"]

    def might_move(self, fleet: Fleet, policy: Policy) -> Names:
        moves = self._plan(hopefully(fleet), policy)[0]
        # Where one VM has turned out to have disks to copy, so may its neighbours, who look cheaper until inspected.
        costly = {vm.host for vm in fleet.vms.values() if vm.rules.move == "auto" and disk_to_copy(fleet, vm)}
        costly &= {move.source for move in moves}
        rivals = (vm for vm in fleet.vms_on(frozenset(costly)) if vm.rules.move == "auto")
        # N+1 must know where each running VM's data is, and what ties it to its host.
        protected = (vm for vm in fleet.vms.values() if vm.running and moves and policy.keep_failover)
        return _uninspected(fleet, moves) | {vm.id for vm in (*rivals, *protected) if vm.mobility.kind == "unknown"}

    def draft(self, fleet: Fleet, policy: Policy) -> Draft:
        moves, blockers = self._plan(hopefully(fleet), policy)
        if _uninspected(fleet, moves):  # nothing more can be learned, as of a fleet file
            moves, blockers = self._plan(fleet, policy)
        if {move.source for move in moves}.isdisjoint(move.target.name for move in moves):  # any order will do
            moves.sort(key=lambda move: arrival_order(move.bundle[0])[0])
        steps = _steps(moves)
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

    def board(self, fleet: Fleet, policy: Policy, guarded: bool = False) -> Board:
        strategy = {"rules": policy.strategy, "balance": "spread", "pack": "pack"}[self.goal]
        board = Board(fleet, replace(policy, strategy=strategy), self.allow, self.max_moves, self.goal != "rules")
        if self._goes_by_measurement(fleet):
            board.busy = Busy(fleet, board.loads, self.measured, only_measured=self.basis == "measured")
        elif self.watermark is not None:
            board.keep_below(self.watermark)
        board.guard = MoveGuard(fleet, policy) if guarded else None
        return board

    def to_measure(self, fleet: Fleet, policy: Policy) -> list[Vm]:
        """The VMs that might move if their load were known apart from their host's. It is asked again."""
        hoped = hopefully(fleet)
        if not (self.measured.hosts and (busy := (board := self.board(hoped, policy)).busy)):
            return []
        sources = self._relief(board, busy).sources()
        if self.measured.vms:  # a host that gets VMs may then have some to give
            board.redo(self._plan(hoped, policy)[0])
            sources += self._relief(board, busy).sources()
        return [fleet.vms[vm.id] for name in sources for bundle in board.movable(name) for vm in bundle]

    def _goes_by_measurement(self, fleet: Fleet) -> bool:
        """A host with slots has no size that a load could be a share of."""
        sized = all(capacity_of(host).sized for host in fleet.hosts.values())
        return self.goal == "balance" and self.basis != "allocated" and bool(self.measured) and sized

    @without_collection()
    def _plan(self, fleet: Fleet, policy: Policy) -> tuple[list[Move], list[Blocker]]:
        """Holding every move against N+1 is slow, so that is done only where the plan without it would lose N+1."""
        moves: list[Move] = []
        for _ in range(max(min(_ROUNDS_TIMES_VMS // max(len(fleet.vms), 1), _MOST_ROUNDS), 1)):
            board = self.board(fleet, policy)
            blockers = self._pursue(board, moves)
            if not (policy.keep_failover and board.moves) or _keeps_failover(board, policy):
                return board.moves, blockers
            board = self.board(fleet, policy, guarded=True)
            blockers = self._pursue(board, moves)
            if board.moves == moves:
                break
            moves = board.moves
        return moves, blockers

    def _pursue(self, board: Board, so_far: Sequence[Move]) -> list[Blocker]:
        board.redo(so_far)
        named = self._named(board.fleet)
        board.movers.named = frozenset(vm.id for vm in named)
        blockers = [Blocker.on(vm, obstacle) for vm in named if (obstacle := self._drill(board, vm))]
        if self.goal == "rules":
            Repair(board, Faults(board, EVERY_KIND), thorough=True).run()
        elif self.goal == "pack":
            vacate(board, self.max_moves is not None, _failover_once_released(board))
        else:
            self._balance(board)
        board.straighten()
        return blockers

    def _balance(self, board: Board) -> None:
        """It also joins split affinity groups, since that is how a run that was cut short can leave them."""
        if board.busy is None:
            unfounded = board.vms.keys() if self.basis == "measured" else self.measured.doubted & board.vms.keys()
            for id in unfounded:
                board.hold((board.vms[id],))
        if board.watermark is not None:
            Repair(board, Faults(board, ("host", "affinity")), thorough=False).run()
            return
        Repair(board, Faults(board, ("affinity",)), thorough=False).run()
        while True:
            if board.busy:
                self._relief(board, board.busy).run()
            for capacity in () if board.busy else CAPACITIES:
                hosts = [host for host in board.hosts if capacity_of(host) is capacity]
                Balancer(board, hosts, float(self.min_gain)).run()
            count = len(board.moves)
            Repair(board, Faults(board, ("affinity",)), thorough=False).run()
            if len(board.moves) == count:
                return

    def _relief(self, board: Board, busy: Busy) -> Cooling | Watermark:
        return Watermark(board, busy, self.watermark) if self.watermark else Cooling(board, busy, float(self.min_gain))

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


def _steps(moves: Sequence[Move]) -> list[MoveVm]:
    return [MoveVm.to(vm, move.target.name, "rebalance") for move in moves for vm in move.bundle]


def _keeps_failover(board: Board, policy: Policy) -> bool:
    ends = {vm.id: move.target.name for move in board.moves for vm in move.bundle}
    return MoveGuard(board.fleet, policy).objection({}, ends) is None


def _failover_once_released(board: Board) -> Callable[[Board], bool]:
    """Where hosts are paid for one by one, they are emptied to be released, and can then absorb no loss."""
    policy = board.ledger.policy
    if not (policy.keep_failover and board.fleet.elastic):
        return lambda _: True
    before = hosts_at_risk(board.fleet, policy).keys()

    def holds(now: Board) -> bool:
        after = fleet_after(Draft(now.fleet, policy), _steps(now.moves))
        gone = (replace(host, online=False) for host in after.hosts.values() if not now.ledger.guests[host.name])
        return hosts_at_risk(after.with_hosts(gone), policy).keys() <= before

    return holds


def _uninspected(fleet: Fleet, moves: Sequence[Move]) -> Names:
    return frozenset(vm.id for move in moves for vm in move.bundle if fleet.vms[vm.id].mobility.kind == "unknown")
