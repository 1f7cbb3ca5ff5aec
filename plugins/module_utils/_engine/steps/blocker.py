"""What a plan holds in place of a step that cannot be taken."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from ..model import Obstacle, Vm
from .step import Subject, subject_of


@dataclass(frozen=True, kw_only=True)
class Blocker:
    vm: str | None = None
    vm_id: str | None = None
    host: str | None = None
    reason: str
    message: str
    impossible: bool | None = None  # set where it is proved that no moves could make room

    @classmethod
    def on(cls, vm: Vm, obstacle: Obstacle) -> Blocker:
        return cls(
            vm=vm.name,
            vm_id=vm.id if vm.host else None,
            host=vm.host or None,
            reason=obstacle.reason,
            message=f"{vm.name}: {obstacle.message}",
        )

    @property
    def subject(self) -> Subject:
        return subject_of(self.vm_id, self.vm, self.host)

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}
