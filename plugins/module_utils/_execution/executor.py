"""Starts each step when its `after` steps are done. After a failure it starts nothing new, and waits for the rest."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice

from .._engine.errors import BerthError
from .._engine.plan import Step


@dataclass(frozen=True)
class Report:
    step: Step
    state: str = "pending"  # or done, failed, or skipped for one that an earlier run did
    seconds: float | None = None
    error: BerthError | None = None


def execute(
    steps: Sequence[Step], run: Callable[[Step], None], concurrency: int, say: Callable[[str], None]
) -> dict[int, Report]:
    """Reports, by id, on the steps that were started. An id in `after` that is not among the steps is done."""
    reports: dict[int, Report] = {}
    waiting = {step.id: step for step in steps}
    unfinished = set(waiting)
    running: set[Future[Report]] = set()
    failed = False
    with ThreadPoolExecutor(concurrency) as pool:
        while True:
            ready = (step for step in waiting.values() if not failed and unfinished.isdisjoint(step.after))
            for step in list(islice(ready, concurrency - len(running))):
                running.add(pool.submit(_attempt, run, waiting.pop(step.id)))
            if not running:
                return reports
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for report in sorted((future.result() for future in finished), key=lambda report: report.step.id):
                reports[report.step.id] = report
                unfinished.remove(report.step.id)
                failed = failed or report.error is not None
                outcome = "FAILED" if report.error else f"{report.seconds:.0f} s"
                say(f"[{len(reports)}/{len(steps)}] {report.step.describe()}, {outcome}")


def _attempt(run: Callable[[Step], None], step: Step) -> Report:
    started, error = time.monotonic(), None
    try:
        run(step)
    except BerthError as expected:
        error = expected
    except Exception as unexpected:  # the other steps must still be waited for and reported
        error = BerthError("internal_error", f"{type(unexpected).__name__}: {unexpected}")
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
