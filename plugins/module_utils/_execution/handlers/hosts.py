"""Cordons, adds, changes and releases hosts. A host costs money, so each order has an intent."""

from __future__ import annotations

from ..._engine.errors import BerthError, certain
from ..._engine.model import Host
from ..._engine.steps import AddHost, AwaitHost, CordonHost, ForgetHost, ReleaseHost, UncordonHost, UpdateHost
from ..._providers.common.failures import IdTaken, NoEffect, SoldOut
from ..._providers.common.intents import HostOrder
from .work import Work

_Failures = type[NoEffect] | tuple[type[NoEffect], ...]


def change_cordon(work: Work, step: CordonHost | UncordonHost) -> None:
    host, owner = work.draft.fleet.hosts[step.host], work.draft.cordon.owner
    if cordon := step.host_after(work.draft, host).cordon_of(owner):
        work.writer.set_cordon(host.name, cordon)
    else:
        work.writer.lift_cordon(host.name, owner)


def forget(work: Work, step: ForgetHost) -> None:
    for cordon in work.draft.fleet.stray_cordons[step.host]:
        work.writer.lift_cordon(step.host, cordon.owner)


def update(work: Work, step: UpdateHost) -> None:
    host = work.draft.fleet.hosts[step.host]
    certain(work.market).update(host, step.host_after(work.draft, host))


def release(work: Work, step: ReleaseHost) -> None:
    certain(work.market).release(work.draft.fleet.hosts[step.host])


def not_awaited_here(work: Work, step: AwaitHost) -> None:
    """The wait may take hours, so the executor leaves it until the lease is released."""
    raise AssertionError("a host is never awaited under the lease")


def add(work: Work, step: AddHost) -> None:
    host = work.draft.fleet.hosts[step.host]
    intent = HostOrder.of(step, host)
    # An earlier run's order may have got through unseen. Under its token, this one cannot buy a second host.
    if not ((earlier := work.take_over(intent)) and (name := _order_again(work, earlier, host))):
        work.records.create(intent.record_name, intent.content)
        name = _order(work, intent, host, NoEffect)
    work.added_hosts[host.name] = name


def _order_again(work: Work, earlier: HostOrder, host: Host) -> str | None:
    """Repeats an order. A failure that says nothing of the first one, such as a refused login, leaves its intent."""
    try:
        return _order(work, earlier, host, (SoldOut, IdTaken))
    except IdTaken:  # it got through, and that host has been released since
        return None
    except BerthError as error:
        if error.code != "timeout":
            raise
        way_out = f"An earlier run ordered it; if it was released long ago, delete the record {earlier.record_name}"
        raise BerthError(error.code, f"{error}. {way_out}") from None


def _order(work: Work, intent: HostOrder, host: Host, settled_by: _Failures) -> str:
    try:
        name = certain(work.market).allocate(host, intent.token)
    except settled_by:
        work.records.delete(intent.record_name)
        raise
    work.records.delete(intent.record_name)
    return name
