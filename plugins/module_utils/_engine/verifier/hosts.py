"""Whether hosts are ready before they are used, needed when they are added, and empty when they are released."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..model import Vm
from ..plan import Step
from .replay import Replay, fault


def readiness(replay: Replay) -> Iterator[str]:
    steps = _getting(replay)
    getting = {step.host: step for step in steps}
    for event in replay.events:
        get = getting.get(event.arrives_on)
        pending = event.arrives_on and replay.fleet.hosts[event.arrives_on].pending
        if pending and not (get and replay.precedes(get, event.step)):
            yield fault(event.step, "its host is not ready")
    for step in steps:
        if replace(step, id=0, after=()) != Step.to_get(replay.fleet.hosts[step.host or ""]):
            yield fault(step, "the task calls for another host")
    if len(getting) < len(steps):
        yield "a host is added twice"


def _getting(replay: Replay) -> list[Step]:
    return [step for step in replay.market_steps if step.action in ("add_host", "await_host")]


def purchases(replay: Replay) -> Iterator[str]:
    adding = {step.host: step for step in replay.market_steps if step.action == "add_host"}
    used = {event.arrives_on for event in replay.events}
    for name, step in adding.items():
        purchase = replay.fleet.hosts[name or ""].purchase
        if name not in used and not (purchase and purchase.pool):
            yield fault(step, "no VM goes there")
    hosts = [host for host in replay.fleet.hosts.values() if not host.planned or host.name in adding]
    for offer in replay.fleet.offers:
        its = [host for host in hosts if host.is_from(offer)]
        if offer.max is not None and len(its) > offer.max and any(host.planned for host in its):
            yield f"offer {offer.name} would have {len(its)} hosts, and its `max` is {offer.max}"


def releases(replay: Replay) -> Iterator[str]:
    for step in replay.market_steps:
        if step.action == "release_host" and (vm := _left_on(replay, step.host or "", step)):
            yield fault(step, f"{vm.name} can still be on it")


def _left_on(replay: Replay, host: str, release: Step) -> Vm | None:
    leaving = (event for event in replay.events if event.step.source or event.step.action == "delete")
    gone = {event.vm.id for event in leaving if replay.precedes(event.step, release)}
    there = [vm for vm in replay.fleet.vms.values() if host in vm.hosts and vm.id not in gone]
    return next(iter(there + [event.vm for event in replay.events if event.step.arrives_on == host]), None)
