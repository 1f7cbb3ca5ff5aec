"""Whether a VM may leave its host, wherever it would go. `rules.py` then says which hosts would take it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ..model import Fleet, Obstacle, Vm
from .groups import Groups
from .refusals import Code, declare

PINNED = declare(Code("pinned", "out of reach", lasting=True))
# The reasons that the rules of a VM give, whatever the provider says of it.
BY_ITS_OWN_RULES = frozenset({PINNED.name, "not_opted_in", "control_plane"})
CANNOT_MIGRATE = (
    "this provider cannot move a VM. To rebuild it on another host, which loses its disks, "
    "drain its host with `allow: [replace]`"
)


class Purpose(Enum):
    """What a move is for. The less the VM itself needs it, the more it takes to disturb the VM."""

    DRAIN = auto()  # its host must be emptied
    REPLACE = auto()  # the same, asked of the new VM that takes its place
    RETURN = auto()  # it goes back to the host that a drain took it from
    GROW = auto()  # it needs more room than its host has
    LET_GROW = auto()  # its neighbour does
    MAKE_ROOM = auto()  # a drain needs its room for another VM
    REBALANCE = auto()
    BY_HAND = auto()  # the user would move it, and could lift any rule and wait out any lock


def why_it_stays(
    fleet: Fleet,
    groups: Groups,
    vm: Vm,
    purpose: Purpose,
    bundle: Sequence[Vm] = (),
    lacks_consent: Callable[[Vm], Obstacle | None] | None = None,
) -> Obstacle | None:
    """The first reason why the VM may not move for this purpose, or nothing if it may.

    `bundle` is the VMs that would move together. `lacks_consent` judges the downtime, for a caller that permits some.
    """
    move = _Move(fleet, groups, vm, bundle, lacks_consent)
    for check in _CHECKS[purpose]:
        if obstacle := check(move):
            return obstacle
    return None


def out_of_reach(fleet: Fleet, vm: Vm) -> Obstacle | None:
    """Why nothing at all can be done to a VM at the moment."""
    if not fleet.hosts[vm.host].online:
        return Obstacle("host_offline", f"its host {vm.host} cannot be reached")
    if vm.mobility.busy:
        return vm.mobility.obstacle
    if vm.half_made:
        return Obstacle("unfinished", "its creation was never finished; provision it again, or delete it")
    return None


def can_only_be_rebuilt(vm: Vm) -> bool:
    """Whether a replacement is its way to another host. That needs nothing of its own host, which may be dead."""
    return vm.mobility.kind == "rebuild" and not (vm.mobility.busy or vm.half_made or _pinned(vm))


def immobile(fleet: Fleet, vm: Vm) -> Obstacle | None:
    """Why Berth cannot move a VM for any purpose, whatever is allowed."""
    if obstacle := out_of_reach(fleet, vm) or _pinned(vm):
        return obstacle
    if vm.mobility.kind == "unknown":
        return Obstacle("unknown_mobility", "whether it can move is not known")
    if vm.mobility.kind == "rebuild":
        return Obstacle("needs_rebuild", "it cannot be moved")
    if vm.mobility.kind == "none":
        return vm.mobility.obstacle or Obstacle("immobile", "it cannot move")
    return None


def _pinned(vm: Vm) -> Obstacle | None:
    return Obstacle(PINNED.name, "it has `move: never`") if vm.rules.move == "never" else None


class _Move(NamedTuple):
    fleet: Fleet
    groups: Groups
    vm: Vm
    bundle: Sequence[Vm]
    lacks_consent: Callable[[Vm], Obstacle | None] | None


def _can_move(move: _Move) -> Obstacle | None:
    return immobile(move.fleet, move.vm)


def _has_the_means(move: _Move) -> Obstacle | None:
    """A VM that is busy or half made says that it cannot move, and may well be able to later."""
    vm = move.vm
    if vm.mobility.lacks_the_means and not (vm.mobility.busy or vm.half_made):
        return vm.mobility.obstacle or Obstacle("immobile", "it cannot move")
    return None


def _provider_migrates(move: _Move) -> Obstacle | None:
    return Obstacle("needs_rebuild", CANNOT_MIGRATE) if move.vm.mobility.kind == "rebuild" else None


def _not_pinned(move: _Move) -> Obstacle | None:
    return _pinned(move.vm)


def _opted_in(move: _Move) -> Obstacle | None:
    """A pinned VM passes, so that a later check names its own rule."""
    if move.vm.rules.move in ("auto", "never"):
        return None
    return Obstacle("not_opted_in", "it does not have `move: auto`")


def _in_no_control_plane(move: _Move) -> Obstacle | None:
    plane = move.vm.rules.control_plane
    return Obstacle("control_plane", f"it is a member of control plane {plane}") if plane else None


def _may_move_live(move: _Move) -> Obstacle | None:
    """A VM that was not inspected passes, since it is inspected only once a plan would move it."""
    mobility = move.vm.mobility
    if mobility.kind == "restart" and move.vm.running:
        return Obstacle("needs_restart", "it would need a restart")
    return mobility.obstacle if mobility.busy or mobility.kind == "none" else None


def _not_held(move: _Move) -> Obstacle | None:
    """It is not busy for now, and the platform would not move it in company."""
    vm = move.vm
    if vm.mobility.moves_with:
        return Obstacle("affinity", "other VMs would move with it")
    if vm.unfinished or vm.mobility.busy or vm.marks.stopped_for or vm.marks.replaces:
        return Obstacle("unfinished", "an earlier run is not done with it")
    return None


def _not_spoken_for(move: _Move) -> Obstacle | None:
    fleet, vm, marks = move.fleet, move.vm, move.vm.marks
    doubled = fleet.spares and (fleet.replacement_of(vm) or marks.replaces in fleet.spares)
    if vm.unfinished or marks.awaits or doubled:
        return Obstacle("unfinished", "an earlier run's work on it is not finished")
    if (home := marks.stopped_for or marks.home) in fleet.hosts:
        return Obstacle("drained", f"it waits for {home} to be restored")
    return None


def _partners_found(move: _Move, reason: str = "not_with") -> Obstacle | None:
    missing = move.groups.missing_partners(move.vm)
    return Obstacle(reason, f"its `not_with` names '{missing[0]}', which cannot be found") if missing else None


def _partners_found_for_now(move: _Move) -> Obstacle | None:
    """The partner may turn up, so this has a reason that does not cost the VM its home."""
    return _partners_found(move, "unknown_partner")


def _drags_no_others(move: _Move) -> Obstacle | None:
    company = move.vm.mobility.moves_with
    if company and not company <= {other.id for other in move.bundle}:
        return Obstacle("affinity", "HA would move other VMs along with it")
    return None


def _consented(move: _Move) -> Obstacle | None:
    return move.lacks_consent(move.vm) if move.lacks_consent else None


# In the order in which a message would name them.
_CHECKS: dict[Purpose, tuple[Callable[[_Move], Obstacle | None], ...]] = {
    Purpose.DRAIN: (_can_move, _partners_found),
    Purpose.REPLACE: (_partners_found,),
    Purpose.RETURN: (_can_move, _consented, _partners_found_for_now),
    Purpose.GROW: (_not_pinned, _opted_in, _can_move, _not_held, _partners_found),
    Purpose.LET_GROW: (_not_pinned, _opted_in, _in_no_control_plane, _can_move, _not_held, _partners_found),
    Purpose.MAKE_ROOM: (_not_pinned, _in_no_control_plane, _may_move_live, _not_held, _partners_found),
    Purpose.REBALANCE: (
        _provider_migrates,
        _opted_in,
        _can_move,
        _not_spoken_for,
        _partners_found,
        _drags_no_others,
        _consented,
    ),
    Purpose.BY_HAND: (_has_the_means,),
}
