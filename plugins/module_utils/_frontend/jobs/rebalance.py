"""The work of the module rebalance."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ..._engine.analysis.heat import heat
from ..._engine.errors import InputError
from ..._engine.fit.movability import CANNOT_MIGRATE
from ..._engine.formats import fields, sizing
from ..._engine.goals.rebalance.board import Board
from ..._engine.goals.rebalance.goal import MIN_GAIN, Rebalance, hopefully
from ..._engine.goals.rebalance.movers import HOW_TO_OPT_IN
from ..._engine.goals.rebalance.remaining_violations import held, some, still_broken, still_hot, why_in_use
from ..._engine.model.measured import DEFAULT_WINDOW
from ..._engine.model.units import split_quantity
from ..._engine.plan.effects import fleet_after
from ..._engine.plan.idle_hosts import idle_hosts
from ..._engine.saved import stale
from ..._engine.steps import MoveVm, Step
from ..._execution.meter import Meter
from ..._execution.survey import survey
from ..._providers.interface import HasLoad
from ..call import Call
from ..changing import change
from ..load_figures import basis_of, figures_of, in_words
from ..metrics import by_vm_id
from ..results import shortened
from ..stages import stages

_CONSENTS = ("restart", "erase_local_disks", "lose_quorum")


def rebalance(call: Call) -> None:
    goal = _with_figures(call, _for_a_saved_plan(call, _goal(call)))
    run, decision, fleet = change(call, goal, f"rebalance ({goal.goal})")
    draft = decision.draft
    remaining = [report.step for report in run.journal.reports if report.state == "pending" and report.step.id]
    before = goal.board(decision.recovery.fleet, call.policy)
    # The last read inspects no VM, so it is the plan's own fleet that knows what holds each one back.
    expected = goal.board(hopefully(fleet_after(draft, decision.to_run)), call.policy, call.policy.keep_failover)
    after = expected if call.check_mode else goal.board(fleet, call.policy)
    hot = still_hot(expected, expected.busy, goal.watermark) if expected.busy else []
    call.result |= {
        "basis": basis_of(before),
        "unmeasured": sorted(vm.name for vm in before.busy.unmeasured) if before.busy else [],
        "before": figures_of(before),
        "after": figures_of(after),
        "violations": [
            {"rule": one.rule, "message": one.message, "hosts": list(one.hosts), "vms": list(one.vms), "why": why}
            for one, why in (*(hot if goal.watermark else ()), *still_broken(expected, goal.goal))
        ],
        "emptied": _emptied(after, [report.step for report in run.journal.reports]) if goal.goal == "pack" else [],
        "stages": stages(remaining, draft),
    }
    idle = [] if draft.steps else list(_why_idle(expected))
    call.warnings += [*idle, *_of_the_figures(goal, before, call.result["unmeasured"])]
    notes = [*idle, *_in_words(call.result), *_of_pressure(goal, before)]
    notes += [] if goal.watermark else shortened([f"{one.message}. Why: {why}" for one, why in hot])
    if goal.goal == "pack" and not idle:
        notes += _of_packing(expected, call.result["emptied"])
    if len(draft.steps) == goal.max_moves:
        notes.append(f"That is all that `max_moves: {goal.max_moves}` permits. Another run may move more.")
    call.result["summary"] = "\n".join([call.result["summary"], *notes])


def _goal(call: Call) -> Rebalance:
    options, faults = call.options, fields.Faults()
    values: dict[str, Any] = {"min_gain": MIN_GAIN}
    readers: dict[str, fields.Reader[Any]] = {"max_moves": fields.integer(), "watermark": _mark, "min_gain": _share}
    for key, reader in readers.items():
        with faults.gather():
            if options[key] not in (None, ""):  # a survey's empty answer
                values[key] = reader(options[key], key)
    with faults.gather():
        values["must_move"] = fields.names(call.listed("must_move"), "must_move")
    with faults.gather():
        # One `berth_allow` serves every role, so the consents that only a drain can use are no fault.
        values["allow"] = call.allow.intersection(_CONSENTS)
    if "watermark" in values and options["goal"] != "balance":
        faults.add(f"watermark: goes only with `goal: balance`, and the goal is `{options['goal']}`")
    faults.report()
    return Rebalance(options["goal"], basis=options["basis"], **values)


def _share(value: object, path: str) -> Fraction:
    text = str(value).strip()
    number, unit = split_quantity(text.removesuffix("%")) or (None, "")
    if number is None or unit or not 0 <= (share := number / 100 if text.endswith("%") else number) <= 1:
        raise fields.refuse(value, path, "a share from 0 to 1, such as 0.8 or '80%'")
    return share


def _mark(value: object, path: str) -> Fraction:
    if not (share := _share(value, path)):
        raise InputError(f"{path}: must be above 0; `goal: pack` is what empties hosts")
    return share


def _for_a_saved_plan(call: Call, goal: Rebalance) -> Rebalance:
    """A saved plan must hold the drill, which is not begun again for a VM that has moved."""
    if (saved := call.saved()) is None:
        return goal
    steps = [step for step in saved.plan.steps if isinstance(step, MoveVm) and step.is_optional_move]
    lacking = goal.must_move.difference(*((step.vm, step.vm_id) for step in steps))
    if lacking and not (saved.replan and saved.only_steps is None):
        raise stale([f"it does not move {name}, which `must_move` names" for name in sorted(lacking)])
    if lacking:
        call.options = {**call.options, "plan": None}
        call.warnings.append("the plan did not move every VM of `must_move`, so a new one was made")
    return replace(goal, origins={step.vm_id: step.source for step in reversed(steps)})


def _with_figures(call: Call, goal: Rebalance) -> Rebalance:
    """Load is measured once, so that every plan of a run rests on the same figures."""
    window, written = sizing.window(call.options["window"] or DEFAULT_WINDOW, "window"), call.options["metrics"] or {}
    recordings = sizing.recordings(written, "metrics")
    if goal.goal != "balance" or goal.basis == "allocated" or not (recordings or isinstance(call.provider, HasLoad)):
        return goal
    if (saved := call.saved()) and saved.only_steps is not None:  # one stage of a plan, whose moves are chosen
        return goal
    fleet = survey(call.provider, call.policy, goal.scope).fleet
    meter = Meter(call.provider, window, by_vm_id(fleet, recordings, written))
    goal = replace(goal, measured=meter.measure(fleet))
    asked: set[str] = set()
    while unread := [vm for vm in goal.to_measure(fleet, call.policy) if vm.id not in asked]:
        asked.update(vm.id for vm in unread)
        goal = replace(goal, measured=meter.measure(fleet, unread))
    return goal


def _of_the_figures(goal: Rebalance, board: Board, unmeasured: Sequence[str]) -> Iterator[str]:
    """Warnings about the figures that a balance had to do without."""
    if doubted := sorted(board.vms[id].name for id in goal.measured.doubted & board.vms.keys()):
        yield f"The figures of {some(doubted)} are missing, stale or beyond their size, so balancing leaves them alone."
    if goal.goal == "balance" and goal.basis == "measured" and board.busy is None:
        yield "No load was measured, so `basis: measured` moves nothing. `metrics` can supply figures."
    elif guessed := sorted(set(unmeasured) - set(doubted)):
        yield f"There are no figures of the cpu or the memory of {some(guessed)}, so allocated sizes stand in for them."


def _of_pressure(goal: Rebalance, board: Board) -> list[str]:
    hot = heat(board.fleet, goal.measured) if board.busy and board.busy.has_pressure else {}
    stalled = ((name, one.pressure) for name, one in hot.items() if one.pressure.stalls and name in board.in_play)
    return shortened([f"Work on {name} has stalled for {' and '.join(one.stalls)}" for name, one in stalled])


def _emptied(board: Board, steps: Sequence[Step]) -> list[str]:
    """A host from an offer remembers who left it, so that a rerun finds those of a run that was cut short."""
    opted_in = frozenset(vm.name for vm in board.fleet.vms.values() if vm.rules.move == "auto")
    left = {step.source for step in steps} | {host.name for host in idle_hosts(board.fleet, opted_in)}
    return [host.name for host in board.hosts if host.name in left and not board.ledger.guests[host.name]]


def _why_idle(board: Board) -> Iterator[str]:
    """Why no VM at all could move, if that is so."""
    fleet = board.fleet
    opted_in = [vm for vm in fleet.vms.values() if vm.rules.move == "auto"]
    kinds = {vm.mobility.kind for vm in fleet.vms.values()}
    if "rebuild" in kinds and kinds <= {"rebuild", "none"}:
        yield f"Nothing can be rebalanced: {CANNOT_MIGRATE}."
    elif fleet.vms and not opted_in:
        yield f"No VM has opted in to rebalancing. {HOW_TO_OPT_IN}."
    elif opted_in and not any(map(board.movable, fleet.hosts)):
        yield f"No VM that has opted in can move. {held(board, opted_in)}."


def _of_packing(board: Board, emptied: Sequence[str]) -> list[str]:
    lines = shortened([f"{name} stays in use: {why}" for name, why in why_in_use(board).items()])
    empty = [host.name for host in board.hosts if not board.ledger.guests[host.name] and host.name not in emptied]
    return (
        [*lines, f"Empty before this run, and billed: {', '.join(empty)}"] if empty and board.fleet.elastic else lines
    )


def _in_words(result: Mapping[str, Any]) -> Iterator[str]:
    yield from in_words(result)
    if result["emptied"]:
        yield f"Emptied: {', '.join(result['emptied'])}"
    yield from shortened([f"Not mended: {one['message']}. Why: {one['why']}" for one in result["violations"]])
