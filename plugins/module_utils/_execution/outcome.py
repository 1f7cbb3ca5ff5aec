"""How a run that does not get through ends: with what was done, what was not, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

from .._engine.errors import BerthError, combine
from .cancelling import cancellation
from .executor import Report

# These can strike at any time. Any other failure that comes before the first step is a refusal to begin.
_MISHAPS = (
    "api_error",
    "cancelled",
    "internal_error",
    "lease_lost",
    "no_progress",
    "no_quorum",
    "timeout",
    "unclear_reply",
    "unreachable",
)
_TRIES = 3


def step_failures(reports: Sequence[Report]) -> BerthError | None:
    """One error for all failed steps."""
    return combine((one.step.describe(), one.error) for one in reports if one.error and one.state == "failed")


def accounted_for(error: BerthError, reports: Sequence[Report]) -> BerthError:
    states = Counter(report.state for report in reports)
    done, failed, left = states["done"], states["failed"], states["pending"]
    tally = f"Steps done: {done}, failed: {failed}, not started: {left}."
    if cancelled := cancellation():
        told = str(error) if str(cancelled) in str(error) else f"{error}\n{cancelled}"
        in_flight = " What a failed step had begun may go on by itself." if failed else ""
        return BerthError(cancelled.code, f"{told}\n{tally}{in_flight} Run it again to finish.")
    if not (done or failed):
        untouched = "No step was started. Fix the cause and run it again."
        return BerthError(error.code, f"{error}\n{untouched}") if error.code in _MISHAPS else error
    return BerthError(error.code, f"{error}\n{tally} Fix the cause and run it again to finish.")


class Repeats:
    """Ends a loop that reads the site after its work, if the same work keeps coming back."""

    def __init__(self) -> None:
        self._seen: Counter[Hashable] = Counter()

    def note(self, work: Sequence[str], progress: Hashable = None) -> None:
        """`progress` is whatever else shows that the loop is getting somewhere."""
        self._seen[key := (tuple(work), progress)] += 1
        if self._seen[key] > _TRIES:
            raise BerthError("no_progress", f"after {_TRIES} tries, this is still to do: {'; '.join(work)}")
