"""Whether the site and every control plane keep their majorities, and the site its storage."""

from __future__ import annotations

from collections.abc import Iterator

from ..fit.quorum import ControlPlanes, site_obstacle
from ..model import Names
from ..steps import CordonHost, DeleteVm, StartVm, Step, UncordonHost
from .replay import Replay, fault


def quorums(replay: Replay) -> Iterator[str]:
    newly_drained = frozenset(name for name, step in replay.cordon_steps.items() if isinstance(step, CordonHost))
    if replay.terms.cordon.drained and (
        obstacle := site_obstacle(
            replay.fleet, replay.terms.policy, newly_drained, replay.terms.allow, replay.terms.for_reboot
        )
    ):
        yield obstacle.message
    planes = ControlPlanes(replay.fleet, replay.terms.draining | _back_in_time(replay))
    deleted = {event.vm.id for event in replay.events if isinstance(event.step, DeleteVm)}
    previous: dict[str, Step] = {}
    for event in replay.events:
        step, vm, plane = event.step, event.vm, event.vm.rules.control_plane
        if plane is None or (not step.disturbs and not step.replaces(replay.terms)):
            continue
        if plane in previous and not replay.precedes(previous[plane], step):
            yield fault(step, f"it can overlap step {previous[plane].id}, on the same control plane")
        previous[plane] = step
        if replay.terms.draining and isinstance(step, DeleteVm):  # its replacement has taken its seat
            continue
        needed = step.reason != "resume" and not planes.members(vm) <= deleted
        if event.goes_down and needed and (obstacle := planes.obstacle(vm, replay.consents(event))):
            yield fault(step, obstacle.message)
        if event.goes_down and step.mode != "restart":
            planes.mark_down(vm)
        elif isinstance(step, StartVm):
            planes.mark_up(vm)


def _back_in_time(replay: Replay) -> Names:
    """The hosts that stop counting as drained before any VM goes down."""
    downs = [event.step for event in replay.events if event.goes_down]
    return frozenset(
        name
        for name, change in replay.cordon_steps.items()
        if isinstance(change, UncordonHost)
        and not change.host_after(replay.terms, replay.fleet.hosts[name]).drained
        and all(replay.precedes(change, step) for step in downs)
    )
