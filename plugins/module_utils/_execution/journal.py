"""How far a run has got. It may plan several times, and is reported as one plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from .._engine.decide import Decision
from .._engine.formats.plans import Plan
from .._engine.plan.ordering import joined
from .executor import Progress, Report


class Journal:
    def __init__(self, say: Callable[[str], None]) -> None:
        self.hooks_owed = 0  # at the latest read of the whole site
        self.decision: Decision | None = None  # the latest
        self.progress = Progress(0, say)  # of that decision's own steps
        self.advice: list[str] = []  # hosts that would help, and that only a person can add
        self.still_billed: list[str] = []  # after a failure, the empty hosts that were bought for this task
        self._earlier: list[Report] = []

    def keep(self, reports: Sequence[Report]) -> None:
        """Notes steps that ran ahead of a new decision."""
        numbers = {report.step.id: number for number, report in enumerate(reports, start=len(self._earlier) + 1)}
        for report in reports:
            after = tuple(numbers[id] for id in report.step.after if id in numbers)
            self._earlier.append(replace(report, step=replace(report.step, id=numbers[report.step.id], after=after)))

    @property
    def reports(self) -> list[Report]:
        """Every step with its state, numbered as in `plan`."""
        if self.decision is None:
            return self._earlier
        decision = self.decision
        first = joined([report.step for report in self._earlier], decision.recovery.steps)
        before = self._earlier + [Report(step) for step in first[len(self._earlier) :]]
        then = [
            self.progress.reports.get(step.id) or Report(step, "skipped" if step.id in decision.done else "pending")
            for step in decision.draft.steps
        ]
        if decision.saved:  # the saved plan keeps its numbers, so the steps that precede it have none
            return [replace(report, step=replace(report.step, id=0, after=())) for report in before] + then
        steps = joined(first, decision.draft.steps)
        return [replace(report, step=step) for report, step in zip(before + then, steps, strict=True)]

    @property
    def plan(self) -> Plan | None:
        if self.decision is None:
            return None
        return replace(self.decision.plan, steps=tuple(report.step for report in self.reports if report.step.id))
