"""Starts each step when its `after` steps are done. After a failure it starts nothing new, and waits for the rest."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import filterfalse, islice

from .._engine.errors import BerthError, combine
from .._engine.plan import Step
from .._providers.base import Booted
from .._providers.failures import SoldOut


@dataclass(frozen=True)
class Report:
    step: Step
    state: str = "pending"  # or done, failed, refused for a host that is not to be had, or skipped if done before
    seconds: float | None = None
    error: BerthError | None = None


class Progress:
    """The reports on one list of steps, by id. It tells the user of each as it comes."""

    def __init__(self, total: int, say: Callable[[str], None]) -> None:
        self.reports: dict[int, Report] = {}
        self._total = total
        self._say = say

    def skip(self, step: Step) -> None:
        self.add(Report(step, "skipped"))

    def add(self, report: Report) -> None:
        self.reports[report.step.id] = report
        outcome = {"failed": "FAILED", "refused": f"refused: {report.error}", "skipped": "done by another run"}.get(
            report.state
        )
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
    running: dict[Future[Report | Booting], Step] = {}
    failed = False
    with ThreadPoolExecutor(concurrency + sum(map(_only_waits, steps))) as pool:
        while True:
            ready = [step for step in waiting.values() if not failed and unfinished.isdisjoint(step.after)]
            room = concurrency - sum(not _only_waits(step) for step in running.values())
            for step in [*filter(_only_waits, ready), *islice(filterfalse(_only_waits, ready), room)]:
                running[pool.submit(_attempt, run, waiting.pop(step.id))] = step
            if not running:
                return booting
            finished = wait(running, return_when=FIRST_COMPLETED).done
            running = {future: step for future, step in running.items() if future not in finished}
            for outcome in sorted((future.result() for future in finished), key=lambda outcome: outcome.step.id):
                if isinstance(outcome, Booting):
                    booting.append(outcome)
                else:
                    unfinished.remove(outcome.step.id)
                    # A host that cannot be released is no reason to go on paying for the others.
                    failed = failed or (outcome.state == "failed" and outcome.step.action != "release_host")
                    progress.add(outcome)


def _only_waits(step: Step) -> bool:
    """A slow host must not keep the VMs of a ready one waiting for their turn."""
    return step.action == "await_host"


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
    state = "refused" if isinstance(error, SoldOut) else "failed" if error else "done"
    return Report(step, state, round(time.monotonic() - started, 1), error)


def combined_error(reports: Sequence[Report]) -> BerthError | None:
    """One error for all failed steps, which says what was done, what was not, and what to do next."""
    failed = [(report.step.describe(), report.error) for report in reports if report.error and report.state == "failed"]
    if (error := combine(failed)) is None:
        return None
    done, left = (sum(report.state == state for report in reports) for state in ("done", "pending"))
    tally = f"Steps done: {done}, failed: {len(failed)}, not started: {left}. Fix the cause and run it again to finish."
    return BerthError(error.code, f"{error}\n{tally}")
