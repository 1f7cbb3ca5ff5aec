"""Whether a drain may build a VM anew, and when the old one may go."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Vm
from ..steps import DeleteVm, Step
from .replay import Event, Replay


def replacement_problems(replay: Replay, event: Event) -> Iterator[str]:
    step = event.step
    old = event.vm if isinstance(step, DeleteVm) else step.replaces(replay.terms)
    if old is None or old.host not in replay.terms.draining or old.mobility.kind != "rebuild":
        yield "the task does not call for this replacement"
    elif "replace" not in replay.terms.allow | old.rules.allow or old.rules.move == "never":
        yield "it needs `allow: [replace]`, and a VM that may move"
    elif isinstance(step, DeleteVm) and not _is_replaced_before(replay, old, step):
        yield "no replacement is up by then"
    elif step.reason not in ("replace", "resume"):  # the executor goes by it to mark the replacement ready
        yield "it needs `reason: replace`"
    elif event.arrives_on and (other := _member_in_replacement(replay, old, step)):
        yield f"it can overlap the replacement of {other.name}, on the same control plane"


def _is_replaced_before(replay: Replay, old: Vm, step: Step) -> bool:
    building = [event.step for event in replay.events if event.step.replaces(replay.terms) == old]
    if building:
        return all(replay.precedes(create, step) and _stays_up(replay, create.host or "") for create in building)
    new = replay.fleet.replacement_of(old)
    if new is None or new.half_made or new.in_doubt or not new.running:
        return False
    return _stays_up(replay, new.host)


def _stays_up(replay: Replay, name: str) -> bool:
    host = replay.fleet.hosts[name]
    return host.online and not host.drained and name not in replay.terms.draining


def _member_in_replacement(replay: Replay, old: Vm, create: Step) -> Vm | None:
    """Another member of its control plane that can exist twice when this creation starts."""
    if old.rules.control_plane is None:
        return None
    earlier = [event.step for event in replay.events if replay.precedes(event.step, create)]
    doubled = [vm for vm in replay.fleet.vms.values() if replay.fleet.replacement_of(vm)]
    doubled += filter(None, (step.replaces(replay.terms) for step in earlier))
    gone = {step.vm_id for step in earlier if isinstance(step, DeleteVm)}
    members = (vm for vm in doubled if vm.rules.control_plane == old.rules.control_plane)
    return next((vm for vm in members if vm.id not in gone), None)
