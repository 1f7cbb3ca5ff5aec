"""What a role does next. Each kind of stage is a task file of the role `common`, which Ansible includes in turn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .run import Run
from .task_files import Tasks


@dataclass(frozen=True)
class Step:
    """Python that runs in a task of its own. Ansible counts changes by the task, so a step makes at most one.

    With `plans`, the stages that `work` returns are taken before the next one.
    """

    title: str
    work: Callable[[Run], Sequence[Stage] | None]
    plans: bool = False


Stage = Step | Tasks

# Ansible warns when a loop reuses the variable of a loop around it, so each depth has a file of its own.
_PLANNING_FILES = ("subplan", "replan")


@dataclass
class Agenda:
    """The steps that wait for their tasks, each with the depth of the loop that includes it."""

    dry_run: bool
    _waiting: dict[int, tuple[Step, int]] = field(default_factory=dict)
    _count: int = 0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, stages: Sequence[Stage], depth: int = 0) -> list[dict[str, Any]]:
        """Returns the items of the loop that takes these stages."""
        return [self._item(stage, depth) | {"label": f"{n} of {len(stages)}"} for n, stage in enumerate(stages, 1)]

    def _item(self, stage: Stage, depth: int) -> dict[str, Any]:
        if isinstance(stage, Tasks):
            return {"title": stage.title, "file": stage.file, **stage.given}
        self._count += 1
        self._waiting[self._count] = stage, depth
        return {"title": stage.title, "file": _PLANNING_FILES[depth] if stage.plans else "step", "step": self._count}

    def take(self, number: int, run: Run) -> list[dict[str, Any]]:
        """Runs a step, and adds the stages that it returns. What began as a dry run stays one."""
        run.dry_run |= self.dry_run
        step, depth = self._waiting.pop(number)
        return self.add(step.work(run) or (), depth + step.plans)
