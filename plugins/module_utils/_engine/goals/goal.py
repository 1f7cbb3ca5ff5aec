"""What every planner offers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from ..model import Fleet, Names, Vm
from ..model.policy import Policy
from ..plan.draft import Draft
from .scope import Scope


class Goal(Protocol):
    @property
    def scope(self) -> Scope: ...

    def covers(self, vm: Vm) -> bool:
        """Whether a move of this VM that an earlier run left unfinished is this goal's to finish."""

    def to_inspect(self, fleet: Fleet) -> Sequence[Vm]:
        """The VMs whose costly facts the plan needs."""

    def draft(self, fleet: Fleet, policy: Policy) -> Draft: ...


@runtime_checkable
class Rearranging(Protocol):
    """A goal that chooses the VMs to move, so that inspecting all of its candidates would cost too much."""

    def might_move(self, fleet: Fleet, policy: Policy) -> Names:
        """The ids of the VMs of unknown mobility that it would move if it knew that they can. It is asked again."""
