"""Starts each step when its `after` steps are done. After a failure it starts nothing new, and waits for the rest."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice

from .._engine.errors import BerthError
from .._engine.plan import Step
from .._providers.base import Booted


@dataclass(frozen=True)
class Report:
    step: Step
    state: str = "pending"  # or done, failed, or skipped for one that an earlier run did
    seconds: float | None = None
    error: BerthError | None = None


class Progress:
    """The reports on one list of steps, by id. It tells the user of each as it comes."""

    def __init__(self, total: int, say: Callable[[str], None]) -> None:
        self.reports: dict[int, Report] = {}
        self._total = total
        self._say = say

    def add(self, report: Report) -> None:
        self.reports[report.step.id] = report
        outcome = "FAILED" if report.error else "done by another run" if report.seconds is None else None
        self._say(
            f"[{len(self.reports)}/{self._total}] {report.step.describe()}, {outcome or f'{report.seconds:.0f} s'}"
        )


@dataclass(frozen=True)
class Booting:
    """A creation whose VM exists and has yet to come up. The steps after it have not been started."""

    step: Step
    vm_id: str
    started: float

    def ended(self, error: BerthError | None) -> Report:
        return _report(self.step, self.started, error)


def execute(
    steps: Sequence[Step], run: Callable[[Step], str | None], concurrency: int, progress: Progress
) -> list[Booting]:
    """Runs what can run without waiting for a boot. An id in `after` that is not among the steps is done."""
    booting: list[Booting] = []
    waiting = {step.id: step for step in steps}
    unfinished = set(waiting)
    running: set[Future[Report | Booting]] = set()
    failed = False
    with ThreadPoolExecutor(concurrency) as pool:
        while True:
            ready = (step for step in waiting.values() if not failed and unfinished.isdisjoint(step.after))
            for step in list(islice(ready, concurrency - len(running))):
                running.add(pool.submit(_attempt, run, waiting.pop(step.id)))
            if not running:
                return booting
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for outcome in sorted((future.result() for future in finished), key=lambda outcome: outcome.step.id):
                if isinstance(outcome, Booting):
                    booting.append(outcome)
                else:
                    unfinished.remove(outcome.step.id)
                    failed = failed or outcome.error is not None
                    progress.add(outcome)


def await_boots(booting: Sequence[Booting], outcomes: Iterator[Booted], progress: Progress) -> None:
    left = {one.vm_id: one for one in booting}
    try:
        for vm_id, error in outcomes:
            progress.add(left.pop(vm_id).ended(error))
    except Exception as error:
        for one in left.values():
            progress.add(one.ended(_expected(error)))


def _attempt(run: Callable[[Step], str | None], step: Step) -> Report | Booting:
    started = time.monotonic()
    try:
        vm_id = run(step)
    except Exception as error:  # the other steps must still be waited for and reported
        return _report(step, started, _expected(error))
    return Booting(step, vm_id, started) if vm_id else _report(step, started, None)


def _expected(error: Exception) -> BerthError:
    return error if isinstance(error, BerthError) else BerthError("internal_error", f"{type(error).__name__}: {error}")


def _report(step: Step, started: float, error: BerthError | None) -> Report:
    return Report(step, "failed" if error else "done", round(time.monotonic() - started, 1), error)


def combined_error(reports: Sequence[Report]) -> BerthError | None:
    """One error for all failed steps, which says what was done, what was not, and what to do next."""
    errors = [(report.step, report.error) for report in reports if report.error]
    if not errors:
        return None
    done, left = (sum(report.state == state for report in reports) for state in ("done", "pending"))
    lines = [f"{step.describe()} failed: {error}" for step, error in errors]
    tally = f"Steps done: {done}, failed: {len(errors)}, not started: {left}. Fix the cause and run it again to finish."
    return BerthError(errors[0][1].code, "\n".join([*lines, tally]))
