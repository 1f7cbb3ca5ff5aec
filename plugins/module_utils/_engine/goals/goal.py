"""What every planner offers, and the obstacles that they all meet."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from ..model import Fleet, Names, Obstacle, Vm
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


def out_of_reach(fleet: Fleet, vm: Vm) -> Obstacle | None:
    """Why nothing at all can be done to a VM at the moment."""
    if not fleet.hosts[vm.host].online:
        return Obstacle("host_offline", f"its host {vm.host} cannot be reached")
    if vm.mobility.busy:
        return vm.mobility.obstacle
    if vm.half_made:
        return Obstacle("unfinished", "its creation was never finished; provision it again, or delete it")
    return None


def immobile(fleet: Fleet, vm: Vm) -> Obstacle | None:
    """Why a VM cannot move to any host, whatever is allowed."""
    if obstacle := out_of_reach(fleet, vm):
        return obstacle
    if vm.rules.move == "never":
        return Obstacle("pinned", "it has `move: never`")
    if vm.mobility.kind == "unknown":
        return Obstacle("unknown_mobility", "whether it can move is not known")
    if vm.mobility.kind == "rebuild":
        return Obstacle("needs_rebuild", "it cannot be moved")
    if vm.mobility.kind == "none":
        return vm.mobility.obstacle or Obstacle("immobile", "it cannot move")
    return None
