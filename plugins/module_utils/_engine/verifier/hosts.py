"""Whether hosts are ready when used, cordoned when emptied, needed when added, and empty when released."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..model import Vm
from ..steps import AddHost, AwaitHost, CordonHost, DeleteVm, HostStep, ReleaseHost, Step, step_to_get
from .replay import Replay, fault


def readiness(replay: Replay) -> Iterator[str]:
    steps = _getting(replay)
    getting = {step.host: step for step in steps}
    for event in replay.events:
        get = getting.get(event.arrives_on or "")
        pending = event.arrives_on and replay.fleet.hosts[event.arrives_on].pending
        if pending and not (get and replay.precedes(get, event.step)):
            yield fault(event.step, "its host is not ready")
    for step in steps:
        if replace(step, id=0, after=()) != step_to_get(replay.fleet.hosts[step.host]):
            yield fault(step, "the task calls for another host")
    if len(getting) < len(steps):
        yield "a host is added twice"


def _getting(replay: Replay) -> list[HostStep]:
    return [step for step in replay.market_steps if isinstance(step, AddHost | AwaitHost)]


def cordons(replay: Replay) -> Iterator[str]:
    """Until its cordon is set, other runs take a host for one in service, and its VMs for ones that stay."""
    setting = {name: step for name, step in replay.cordon_steps.items() if isinstance(step, CordonHost)}
    for event in replay.events if setting else ():
        step, old = event.step, event.step.replaces(replay.terms)
        hosts = setting if step.is_optional_move else {(old or event.vm).host} & setting.keys()
        if not all(replay.precedes(setting[name], step) for name in hosts):
            yield fault(step, "it can start before the host is cordoned")


def purchases(replay: Replay) -> Iterator[str]:
    adding = {step.host: step for step in replay.market_steps if isinstance(step, AddHost)}
    used = {event.arrives_on for event in replay.events}
    for name, step in adding.items():
        purchase = replay.fleet.hosts[name].purchase
        if name not in used and not (purchase and purchase.pool):
            yield fault(step, "no VM goes there")
    hosts = [host for host in replay.fleet.hosts.values() if not host.planned or host.name in adding]
    for offer in replay.fleet.offers:
        its = [host for host in hosts if host.is_from(offer)]
        if offer.max is not None and len(its) > offer.max and any(host.planned for host in its):
            yield f"offer {offer.name} would have {len(its)} hosts, and its `max` is {offer.max}"


def releases(replay: Replay) -> Iterator[str]:
    steps = [step for step in replay.market_steps if isinstance(step, ReleaseHost)]
    for step in steps:
        if vm := _left_on(replay, step.host, step):
            yield fault(step, f"{vm.name} can still be on it")
        if (change := replay.cordon_steps.get(step.host)) and not replay.precedes(change, step):
            yield fault(step, f"it can start before step {change.id}, on the same host")
    if len({step.host for step in steps}) < len(steps):
        yield "a host is released twice"


def _left_on(replay: Replay, host: str, release: Step) -> Vm | None:
    leaving = (event for event in replay.events if event.step.source or isinstance(event.step, DeleteVm))
    gone = {event.vm.id for event in leaving if replay.precedes(event.step, release)}
    there = [vm for vm in replay.fleet.vms.values() if host in vm.hosts and vm.id not in gone]
    return next(iter(there + [event.vm for event in replay.events if event.step.arrives_on == host]), None)
