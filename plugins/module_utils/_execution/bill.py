"""Tells what a failed run leaves to be paid for."""

from __future__ import annotations

from contextlib import suppress

from .._engine.errors import BerthError
from .._engine.plan.idle_hosts import idle_hosts
from .._engine.steps import ReleaseHost
from .journal import Journal
from .planning import Planning
from .purchases import Purchases


def with_the_bill(error: BerthError, planning: Planning, journal: Journal, purchases: Purchases) -> BerthError:
    """Adds the hosts that were released and those that are still billed, and notes the latter in the journal."""
    reports = journal.reports
    released = [one.step.host for one in reports if isinstance(one.step, ReleaseHost) and one.state == "done"]
    journal.still_billed = sorted(purchases.bought.keys() - set(released))
    with suppress(BerthError):
        fleet = planning.listed_fleet()
        journal.still_billed = [host.name for host in idle_hosts(fleet, planning.serving)]
    kept = (one for one in reports if isinstance(one.step, ReleaseHost) and one.error)
    lines = [str(error), *(f"{one.step.host}: {one.error}" for one in kept if str(one.error) not in str(error))]
    lines += [line for line in purchases.refusals if line not in str(error)]
    lines += [f"Released: {', '.join(released)}."] if released else []
    lines += [f"Empty and still billed: {', '.join(journal.still_billed)}."] if journal.still_billed else []
    return BerthError(error.code, "\n".join(lines))
