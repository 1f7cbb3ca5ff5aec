"""Work that MAAS finishes after it has answered."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from lab import timing
from lab.faults import Gate

# A system ID and a track. A machine's status and its power change side by side.
Key = tuple[str, str]


@dataclass(eq=False)
class Job:
    name: str
    due: float
    finish: Callable[[], None]
    gate: Gate | None


class Clock:
    def __init__(self) -> None:
        self.jobs: dict[Key, Job] = {}

    def start(self, key: Key, name: str, seconds: float, finish: Callable[[], None], gate: Gate | None) -> None:
        """Replaces whatever was running under that key."""
        self.jobs[key] = Job(name, timing.now() + seconds, finish, gate)

    def cancel(self, system_id: str) -> None:
        for track in ("status", "power"):
            self.jobs.pop((system_id, track), None)

    def advance(self, now: float) -> bool:
        """Finish what is due and not held, and say whether there was any."""
        due = [(key, job) for key, job in self.jobs.items() if job.due <= now and (not job.gate or job.gate.released)]
        for key, job in due:
            # An earlier job of this round may have cancelled it.
            if self.jobs.get(key) is job:
                del self.jobs[key]
                job.finish()
        return bool(due)
