"""Whether the task and its consents call for each step on a VM."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Vm
from ..plan.draft import OPTIONAL_MOVES, Step
from .replacements import replacement_problems
from .replay import Event, Replay, fault
from .resizes import resize_problems


def actions(replay: Replay) -> Iterator[str]:
    for event in replay.events:
        yield from (fault(event.step, problem) for problem in _action_problems(replay, event))
    most, moves = replay.draft.max_moves, sum(step.is_optional_move for step in replay.steps)
    if most is not None and moves > most:
        yield f"it has {moves} moves, and `max_moves` is {most}"


def _action_problems(replay: Replay, event: Event) -> Iterator[str]:
    step, vm = event.step, event.vm
    if vm.host and not replay.fleet.hosts[vm.host].online:
        yield "its host is offline"
    if vm.mobility.busy and step.reason != "resume":
        yield "another operation holds the VM"
    if step.action == "move" and step.reason == "resume":
        yield from _resumption_problems(step, vm)
    elif step.action == "move":
        yield from _move_problems(replay, event)
    elif step.action == "resize":
        yield from resize_problems(replay, event)
        yield from _move_problems(replay, event) if step.target else ()
    elif replay.draft.draining and step.action in ("create", "delete"):
        yield from replacement_problems(replay, event)
    elif step.action == "stop" and (vm.host not in replay.draft.draining or "shutdown" not in replay.consents(event)):
        yield "stopping it needs a drain and `allow: [shutdown]`"
    elif step.action == "start" and step.reason != "resume" and not vm.marks.stopped_for:
        yield "Berth did not stop this VM"
    if obstacle := _forbidden(step, vm):
        yield obstacle


def _resumption_problems(step: Step, vm: Vm) -> Iterator[str]:
    if vm.unfinished and (step.target, step.mode) != (vm.unfinished.host, vm.unfinished.mode):
        yield "that is not the move that was begun"


def _forbidden(step: Step, vm: Vm) -> str | None:
    if step.action == "delete" and vm.protected:
        return "the VM is protected"
    stops = step.action == "stop" or (step.action, step.mode) == ("resize", "restart")
    if stops and vm.mobility.unstoppable:
        return vm.mobility.unstoppable.message
    return None


def _move_problems(replay: Replay, event: Event) -> Iterator[str]:
    step, vm = event.step, event.vm
    reason = "resize" if step.action == "resize" else step.reason or ""
    harmless = step.mode != "restart" and not vm.rules.control_plane and vm.host not in replay.draft.draining
    asked_for = {
        "drain": vm.host in replay.draft.draining,
        "return": step.target == vm.marks.home,
        "make_room": harmless,
        "rebalance": vm.rules.move == "auto",
        "resize": vm.rules.move == "auto" and (step.mode != "restart" or vm.id in replay.draft.new_sizes),
    }
    permitted = reason not in OPTIONAL_MOVES or reason == replay.draft.optional_moves
    if not (permitted and asked_for.get(reason)) or step.target == vm.host:
        yield "the task does not call for this move"
    if vm.mobility.kind not in ("live", "restart") or vm.unfinished:
        yield "the VM is not known to be movable"
    if vm.rules.move == "never":
        yield "the VM has `move: never`"
    if vm.mobility.own_consent and "restart" not in vm.rules.allow and step.target != vm.marks.home:
        yield "it needs `allow: [restart]` in the VM's own rules"
    if (step.mode == "offline") == vm.running:
        yield f"the VM is {'running' if vm.running else 'stopped'}"
    if step.mode == "live" and vm.mobility.restart_reason(step.target or ""):
        yield "the VM cannot move there live"
    if step.mode == "restart" and "restart" not in replay.consents(event):
        yield "it needs `allow: [restart]`"
    if (preferred := replay.fleet.ha_preference(vm)) and step.target not in preferred:
        yield "HA would move the VM again"
