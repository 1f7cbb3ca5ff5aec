"""Work that goes on after the reply.

A piece of work is a generator. It yields the name of a stage and of its instance before each effect, and that is where
time passes and faults strike.
"""

from __future__ import annotations

import uuid
from collections.abc import Generator
from dataclasses import dataclass, field

from lab import timing
from lab.faults import Gate
from lab.lxd.errors import ApiError
from lab.lxd.faults import Faults
from lab.lxd.model import Json, timestamp

Work = Generator[tuple[str, str], None, None]

REMEMBERED_SECONDS = 5
STATUS_CODES = {"Running": 103, "Success": 200, "Failure": 400}


@dataclass(eq=False)
class Operation:
    description: str
    project: str
    location: str
    resources: dict[str, list[str]]
    work: Work
    faults: Faults
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    created_at: str = field(default_factory=timestamp)
    status: str = "Running"
    error: ApiError | None = None
    # When its stage is due or, once it has ended, when it did.
    moment: float = 0.0
    gate: Gate | None = None
    _failure: str | None = None

    @property
    def running(self) -> bool:
        return self.status == "Running"

    @property
    def held(self) -> bool:
        return self.gate is not None and not self.gate.released

    @property
    def forgotten(self) -> bool:
        return not self.running and timing.now() > self.moment + REMEMBERED_SECONDS

    def advance(self, stage_seconds: float) -> None:
        """Let the present stage take effect, and go on to the next."""
        self.moment = timing.now()
        try:
            stage = self.work.throw(ApiError(self._failure)) if self._failure else next(self.work)
        except StopIteration:
            self.status = "Success"
        except ApiError as error:
            self.status, self.error = "Failure", error
        else:
            self.moment += stage_seconds
            self.gate, self._failure = self.faults.take_hold(*stage), self.faults.take_failure(*stage)

    def render(self) -> Json:
        return {
            "id": self.id,
            "class": "task",
            "description": self.description,
            "created_at": self.created_at,
            "updated_at": self.created_at,
            "status": self.status,
            "status_code": STATUS_CODES[self.status],
            "resources": self.resources,
            "metadata": None,
            "may_cancel": False,
            "err": self.error.text if self.error else "",
            "location": self.location,
        }
