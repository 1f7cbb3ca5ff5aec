"""Gives VMs their new sizes: where they are, else by moves, else on a new host, else as far as there is room."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

from ...analysis.failover_watch import FailoverWatch, after_steps
from ...errors import certain
from ...fit.explanations import describe
from ...fit.ledger import Ledger
from ...fit.quorum import ControlPlanes
from ...fit.refusals import Refusal
from ...fit.rules import resize_refusal
from ...model import Obstacle, Size, Vm
from ...model.units import show_cpu, show_mib
from ...plan.draft import Draft
from ...steps import Blocker, ExistingVmStep, ResizeVm
from ...steps.resize import configured
from .moves import GrowthMoves
from .right_size import Choices

_MOST_ROUNDS = 5
_LATER = "the next run will find room for more"


def grown(draft: Draft) -> Growing:
    """The finished plan. Judging each step by `keep_failover` is slow, and is done only if the whole plan fails it."""
    growing = Growing(draft)
    if not (draft.policy.keep_failover and any(isinstance(step, ResizeVm) for step in growing.steps)):
        return growing
    # N+1 must know where each running VM's data is, and what ties it to its host.
    unknown = {vm.id for vm in draft.fleet.vms.values() if vm.running and vm.mobility.kind == "unknown"}
    watch = FailoverWatch(draft.fleet, draft.policy)
    if watch.objection(after_steps(draft, growing.steps), growing.ledger.fleet.hosts.values()):
        growing = Growing(draft, watch)
    growing.moves.to_inspect |= unknown
    return growing


class Growing:
    """One plan's working state. `steps` are safe in the order listed, and are booked in the ledger."""

    def __init__(self, draft: Draft, watch: FailoverWatch | None = None) -> None:
        self.ledger = Ledger(draft.fleet, draft.policy)
        self.moves = GrowthMoves(self.ledger, watch)
        self.steps: list[ExistingVmStep] = []
        self.blockers: list[Blocker] = []
        self.warnings: list[str] = []
        self._draft = draft
        self._goals = draft.new_sizes
        self._planes = ControlPlanes(draft.fleet)
        self._take(step for step in draft.steps if isinstance(step, ExistingVmStep))
        self._plan()

    def _plan(self) -> None:
        waiting = [id for id in sorted(self._goals, key=self._urgency) if self._has_a_way(self._vm(id))]
        # What one round moves or shrinks may help in the next, and a rerun must find nothing left to do.
        for _ in range(_MOST_ROUNDS):
            steps_before = len(self.steps)
            waiting = self._round(waiting)
            if len(self.steps) == steps_before:
                break
        self.blockers += [self._shortfall(self._vm(id)) for id in waiting]

    def _round(self, waiting: list[str]) -> list[str]:
        """Returns those that are still short."""
        self.moves.moved.clear()
        for attempt in (self._in_place, self._by_moves, self._on_a_new_host):
            waiting = self._while_it_helps(attempt, waiting)
        # One that shrinks in cpu and grows in memory, or the other way round, leaves something for the rest.
        in_turn = sorted(waiting, key=lambda id: self._goals[id].holds(self._vm(id).size))
        return [id for id in in_turn if not self._as_far_as_it_fits(self._vm(id))]

    def _vm(self, id: str) -> Vm:
        return self.moves.vms[id]

    def _urgency(self, id: str) -> tuple[bool, Fraction, str, str]:
        """Those that only shrink come first, and then those that are furthest below their goals."""
        vm, goal = self._vm(id), self._goals[id]
        share = min(Fraction(vm.cpu, goal.cpu or 1), Fraction(vm.memory, goal.memory or 1))
        return not vm.size.holds(goal), share, vm.name, id

    def _while_it_helps(self, attempt: Callable[[Vm], bool], waiting: list[str]) -> list[str]:
        """Each success may leave room for a VM that came before it."""
        while len(left := [id for id in waiting if not attempt(self._vm(id))]) < len(waiting):
            waiting = left
        return left

    def _no_restart(self, vm: Vm) -> Obstacle | None:
        allow = vm.usable(self._draft.allow | vm.rules.allow)
        if vm.mobility.unstoppable:
            return vm.mobility.unstoppable
        if "restart" not in allow:
            return Obstacle("needs_restart", f"that takes a restart, which {vm.consent_to('restart')} permits")
        return self._planes.obstacle(vm, allow)

    def _mode(self, vm: Vm, size: Size) -> str | None:
        if not vm.running:
            return "offline"
        if vm.sizing.is_live(vm.size, size):
            return "live"
        return "restart" if not self._no_restart(vm) else "pending" if vm.sizing.defers else None

    def _has_a_way(self, vm: Vm) -> bool:
        goal = self._goals[vm.id]
        mode = self._mode(vm, goal)
        if obstacle := vm.sizing.fixed or (None if mode else self._no_restart(vm)):
            self.blockers.append(Blocker.on(vm, replace(obstacle, message=f"should have {goal}; {obstacle.message}")))
        elif mode == "pending" and (why := self._no_restart(vm)) and why.reason != "needs_restart":
            self.warnings.append(f"{vm.name} is not restarted for its new size: {why.message}")
        return not obstacle

    def _step(self, vm: Vm, size: Size, target: str | None = None) -> ResizeVm:
        return ResizeVm.to(vm, size, self._mode(vm, size) or "", target)

    def _at(self, vm: Vm, size: Size) -> Vm:
        return self._step(vm, size).vm_after(self._draft, vm)

    def _refusal(self, vm: Vm, size: Size) -> Refusal | None:
        return resize_refusal(self.ledger, vm, self._at(vm, size))

    def _fits(self, vm: Vm, size: Size) -> bool:
        return not self._refusal(vm, size) and not self.moves.risk(self._at(vm, size))

    def _take(self, steps: Iterable[ExistingVmStep]) -> None:
        for step in steps:
            vm = self._vm(step.vm_id)
            self.moves.book(vm, step.vm_after(self._draft, vm))
            self.steps.append(step)

    def _resize(self, vm: Vm, size: Size) -> None:
        step = self._step(vm, size)
        if size != configured(vm) or (size != vm.size and step.mode != "pending"):
            self._take([step])

    def _in_place(self, vm: Vm) -> bool:
        fits = self._fits(vm, self._goals[vm.id])
        if fits:
            self._resize(vm, self._goals[vm.id])
        return fits

    def _by_moves(self, vm: Vm, buying: bool = False) -> bool:
        if self._in_place(vm):
            return True
        goal = self._goals[vm.id]
        moves = self.moves.for_growth(vm, self._at(vm, goal), not self._no_restart(vm), buying)
        if moves and vm.instance_type and moves[0].vm_id == vm.id:  # it is stopped once, for both
            self._take([self._step(vm, goal, moves[0].target)])
        elif moves:
            self._take(moves)
            self._resize(self._vm(vm.id), goal)
        return bool(moves)

    def _on_a_new_host(self, vm: Vm) -> bool:
        on_offer = self._draft.fleet.offers or vm.marks.own_host
        return bool(on_offer) and (self._by_moves(vm) or self._by_moves(vm, buying=True))

    def _as_far_as_it_fits(self, vm: Vm) -> bool:
        if self._by_moves(vm):
            return True
        granted = self._most_that_fits(vm, self._goals[vm.id])
        self._take(self.moves.of_neighbours(vm, self._at(vm, granted)))
        if self._fits(vm, granted):  # its host may be too small even for the size that is pending
            self._resize(vm, granted)
        return False

    def _shortfall(self, vm: Vm) -> Blocker:
        goal, granted = self._goals[vm.id], configured(vm)
        gaps = ((show_cpu, goal.cpu - granted.cpu), (show_mib, goal.memory - granted.memory))
        missing = [show(gap) for show, gap in gaps if gap > 0]
        outcome = f"{'keeps' if granted == configured(self._draft.fleet.vms[vm.id]) else 'gets'} {granted}"
        outcome += f", which is {' and '.join(missing)} short" if missing else ""
        if not self._refusal(vm, goal) and (risk := self.moves.risk(self._at(vm, goal))):
            return Blocker.on(
                vm, replace(risk, message=f"should have {goal}, and {outcome}: with more, {risk.message}")
            )
        no_move = self.moves.objection(vm, self._at(vm, goal), not self._no_restart(vm))
        why = f"{vm.host} {_as_predicate(refusal)}; {no_move}" if (refusal := self._refusal(vm, goal)) else _LATER
        return Blocker.on(vm, Obstacle("no_room", f"should have {goal}, and {outcome}: {why}"))

    def _most_that_fits(self, vm: Vm, goal: Size) -> Size:
        choices = Choices.of(vm, certain(vm.rules.bounds))
        if vm.instance_type:
            between = (size for size in reversed(choices.types) if goal.holds(size) and size.holds(vm.size))
            return next((size for size in between if self._mode(vm, size) and self._fits(vm, size)), vm.size)
        size = goal.at_most(vm.size.at_least(configured(vm)))  # the room for this much is its own already
        size = self._raised(vm, size, "memory", choices.memory, goal.memory)
        return self._raised(vm, size, "cpu", choices.cpu, goal.cpu)

    def _raised(self, vm: Vm, size: Size, resource: str, steps: Sequence[int], goal: int) -> Size:
        def with_value(value: int) -> Size:
            return Size(value, size.memory) if resource == "cpu" else Size(size.cpu, value)

        above = steps[bisect_right(steps, getattr(size, resource)) : bisect_right(steps, goal)]
        fitting = bisect_left(above, True, key=lambda value: not self._can_get(vm, with_value(value)))
        return with_value(above[fitting - 1]) if fitting else size

    def _can_get(self, vm: Vm, size: Size) -> bool:
        """A VM does not leave its own host for less than its goal, since it might then have to move again."""
        return self._fits(vm, size) or bool(self.moves.of_neighbours(vm, self._at(vm, size)))


def _as_predicate(refusal: Refusal) -> str:
    text = describe(refusal)
    return text if text.startswith("lacks") else f"is {text}"
