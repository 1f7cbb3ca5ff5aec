"""The size that a VM should have, from what it uses. All arithmetic is exact, so no rounding error costs a core."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from ...errors import certain
from ...model import DEFAULT_SLOT, Autoscale, Bounds, Obstacle, Size, Usage, Vm
from ...model.size import Demand
from ...model.units import CORE, show_mib
from ...steps.resize import configured

DEFAULTS = Autoscale(load_target=Fraction(9, 10), memory_target=Fraction(3, 4), shrink=False)

# The dead band: a VM grows when this far over its target, and shrinks when a smaller size would be this far under.
_OVER, _UNDER = Fraction(1, 20), Fraction(1, 5)
_LOAD_PERCENTILE = Fraction(95, 100)


@dataclass(frozen=True)
class Choices:
    """The sizes within a VM's bounds that its provider can give it. Each list is ascending."""

    cpu: Sequence[int]
    memory: Sequence[int]
    types: Sequence[Size] = ()

    @classmethod
    def of(cls, vm: Vm, bounds: Bounds) -> Choices:
        if vm.instance_type:
            types = sorted(filter(bounds.hold, vm.sizing.types), key=lambda size: (size.memory, size.cpu, str(size)))
            return cls(sorted({size.cpu for size in types}), sorted({size.memory for size in types}), types)
        slot, low, high = vm.rules.memory_slot or DEFAULT_SLOT, bounds.min.memory, bounds.max.memory
        slots, ladder = range(low, high + 1, slot), vm.sizing.memory_steps
        return cls(_cpu_steps(vm, bounds), [one for one in ladder if one in slots] if ladder else slots)


def _cpu_steps(vm: Vm, bounds: Bounds) -> list[int]:
    """Whole cores, or quarters for a VM whose bounds show that it deals in fractions."""
    ends = {bounds.min.cpu, bounds.max.cpu}
    step = CORE if vm.sizing.whole_cores or not any(end % CORE for end in ends) else CORE // 4
    steps = range(math.ceil(Fraction(bounds.min.cpu, step)) * step, bounds.max.cpu + 1, step)
    return sorted({*steps, *(() if vm.sizing.whole_cores else ends)})


def unfit_bounds(vm: Vm) -> Obstacle | None:
    """Each layer of rules was sound when it was read. Together, or on this provider, they may not be."""
    bounds, slot = vm.rules.bounds, vm.rules.memory_slot or DEFAULT_SLOT
    if bounds is None:
        return Obstacle("bad_bounds", "it has `autoscale`, and no `bounds` to be resized in")
    if vm.instance_type and not vm.sizing.types:
        return Obstacle("cannot_resize", f"no other instance types are known for its {vm.instance_type}")
    if not vm.instance_type and (bounds.min.memory % slot or bounds.max.memory % slot):
        return Obstacle("bad_bounds", f"its bounds ({bounds}) are not multiples of its slot of {show_mib(slot)}")
    choices = Choices.of(vm, bounds)
    if not (choices.cpu and choices.memory):
        return Obstacle("bad_bounds", f"it can have no size within its bounds ({bounds})")
    return None


def outside_bounds(vm: Vm) -> str | None:
    """A warning. Of a new VM that has only an instance type, the size is not known."""
    if vm.rules.bounds is None or vm.rules.bounds.hold(vm.size) or not vm.memory:
        return None
    return f"{vm.name} has {vm.size}, which is outside its bounds ({vm.rules.bounds})"


def usual_load(usage: Usage) -> Fraction | None:
    """The 95th percentile, so that a short spike buys no cores."""
    return sorted(usage.load)[math.ceil(len(usage.load) * _LOAD_PERCENTILE) - 1] if usage.load else None


def wish_of(vm: Vm) -> Autoscale:
    return (vm.rules.autoscale or DEFAULTS).over(DEFAULTS)


def may_get_smaller(vm: Vm) -> bool:
    return bool(wish_of(vm).shrink or (vm.rules.bounds and vm.memory > vm.rules.bounds.max.memory))


def with_metrics(history: Usage | None, given: Usage) -> Usage:
    """The user's figures take the place of the recent ones, and justify a shrink by themselves.

    They may be those of one quiet night, so no shrink goes below what the history is known to have needed.
    """
    if history is None:
        return given
    past = history.past or Demand()
    if not past.unreadable:
        recorded = Demand() if past.partial else past
        needed = 0 if past.with_cache else past.memory or 0
        past = replace(
            past,
            load=past.load or Fraction(0) if given.load else recorded.load,
            memory=needed if given.memory_used else recorded.memory,
            with_cache=past.with_cache and not given.memory_used,
            partial=past.partial and not (given.load or given.memory_used),
        )
    merged = replace(history, load=given.load or history.load, past=past)
    return (
        replace(merged, memory_used=given.memory_used, memory_with_cache=None, lacks=None)
        if given.memory_used
        else merged
    )


def most_demand(usage: Usage) -> Demand:
    """What a smaller size must serve: the most of the recent figures and of the shrink window's."""
    usual, used = usual_load(usage), max((*usage.memory_used, usage.memory_with_cache or 0)) or None
    past = usage.past or Demand(usual, memory=used)
    if past.partial:
        return Demand(partial=True)
    return replace(
        past,
        load=None if past.load is None else max(past.load, usual or Fraction(0)),
        peak_load=max((past.peak_load, *usage.load)),
        memory=None if past.memory is None or usage.starved else max(past.memory, used or 0),
    )


def right_size(vm: Vm, bounds: Bounds, usage: Usage) -> Size:
    now, choices = configured(vm), Choices.of(vm, bounds)
    cpu = _inside(_cpu_for(vm, choices.cpu, usage), choices.cpu, bounds.min.cpu, bounds.max.cpu)
    memory = _inside(_memory_for(vm, choices.memory, usage), choices.memory, bounds.min.memory, bounds.max.memory)
    # Too few cores slow a VM down, and too little memory kills it. So not even its max takes any without figures.
    if memory < now.memory and memory < (most_demand(usage).memory or math.inf):
        memory = now.memory
    goal = replace(now, cpu=cpu, memory=memory)
    return _type_for(goal, now, choices.types) if vm.instance_type and goal != now else goal


def _cpu_for(vm: Vm, steps: Sequence[int], usage: Usage) -> int:
    wish, now, most = wish_of(vm), configured(vm).cpu, most_demand(usage)
    target = certain(wish.load_target)
    if (grown := _grown(now, steps, (usual_load(usage) or 0) * CORE, target)) is not None:
        return grown
    if not wish.shrink or most.load is None:
        return now
    return _shrunk(now, steps, max(most.load / target, most.peak_load) * CORE)


def _memory_for(vm: Vm, steps: Sequence[int], usage: Usage) -> int:
    """A guest fills whatever it is given with cache, so a figure that counts the cache can only stop a shrink."""
    wish, now, most = wish_of(vm), configured(vm).memory, most_demand(usage)
    target = certain(wish.memory_target)
    used = max((*usage.memory_used, vm.memory if usage.starved else 0))
    if (grown := _grown(now, steps, used, target)) is not None:
        return grown
    if now < vm.memory and (kept := _grown(now, steps, usage.memory_with_cache or 0, target)) is not None:
        return min(kept, vm.memory)  # a shrink that still waits for a restart is taken back
    return _shrunk(now, steps, most.memory / target) if wish.shrink and most.memory else now


def _grown(now: int, steps: Sequence[int], use: Fraction | int, target: Fraction) -> int | None:
    """The size for this use, if that is over the dead band."""
    # A VM cannot be seen to use more than it has, so under a target below 1 the band must end before that.
    limit = min(target * (1 + _OVER), (1 + target) / 2) if target < 1 else target * (1 + _OVER)
    return max(_first_holding(steps, use / target), now) if use > now * limit else None


def _shrunk(now: int, steps: Sequence[int], needed: Fraction) -> int:
    return _first_holding(steps, needed) if _first_holding(steps, needed / (1 - _UNDER)) < now else now


def _first_holding(steps: Sequence[int], needed: Fraction | int) -> int:
    return steps[min(bisect_left(steps, needed), len(steps) - 1)]


def _inside(value: int, steps: Sequence[int], least: int, most: int) -> int:
    return steps[0] if value < least else steps[-1] if value > most else value


def _type_for(goal: Size, now: Size, types: Sequence[Size]) -> Size:
    """The smallest that holds the goal. If none does, it is no use giving up memory."""
    holding = (size for size in types if size.holds(goal))
    return next(holding, types[-1] if types[-1].memory >= min(goal.memory, now.memory) else now)
