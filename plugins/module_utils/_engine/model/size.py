"""The size of a VM: the range that it may have, the sizes that it can have, and what it uses."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from .obstacle import Obstacle
from .units import GIB, cores, plain, show_cpu, show_mib

DEFAULT_SLOT = GIB


@dataclass(frozen=True)
class Size:
    cpu: int
    memory: int
    instance_type: str | None = None

    def holds(self, other: Size) -> bool:
        return self.cpu >= other.cpu and self.memory >= other.memory

    def at_least(self, other: Size) -> Size:
        return Size(max(self.cpu, other.cpu), max(self.memory, other.memory))

    def at_most(self, other: Size) -> Size:
        return Size(min(self.cpu, other.cpu), min(self.memory, other.memory))

    def stated(self) -> dict[str, Any]:
        kind = {"instance_type": self.instance_type} if self.instance_type else {}
        return {"cpu": cores(self.cpu), "memory": self.memory, **kind}

    def __str__(self) -> str:
        return self.instance_type or f"{show_cpu(self.cpu)} and {show_mib(self.memory)}"


@dataclass(frozen=True)
class Bounds:
    min: Size
    max: Size

    def hold(self, size: Size) -> bool:
        return self.max.holds(size) and size.holds(self.min)

    def stated(self) -> dict[str, Any]:
        return {"min": self.min.stated(), "max": self.max.stated()}

    def __str__(self) -> str:
        low, high = self.min, self.max
        return f"{cores(low.cpu)} to {show_cpu(high.cpu)}, {show_mib(low.memory)} to {show_mib(high.memory)}"


@dataclass(frozen=True)
class Autoscale:
    """A VM's wish to be resized. What is None is left to a lower layer of rules, or to the default."""

    enabled: bool = True
    load_target: Fraction | None = None
    memory_target: Fraction | None = None
    shrink: bool | None = None

    def over(self, lower: Autoscale) -> Autoscale:
        return Autoscale(**vars(lower) | {key: value for key, value in vars(self).items() if value is not None})

    def stated(self) -> dict[str, Any]:
        values = {key: value for key, value in vars(self).items() if value is not None}
        return {key: plain(value) if isinstance(value, Fraction) else value for key, value in values.items()}


@dataclass(frozen=True)
class Sizing:
    """How a provider can resize a VM. The default is to any size, while it runs."""

    fixed: Obstacle | None = None  # why it cannot be resized at all
    whole_cores: bool = False
    live_cpu: int | None = None  # the most cpu that it can get while it runs; with 0, any change needs a restart
    live_memory: bool = True
    memory_steps: tuple[int, ...] = ()  # if there are any, the only sizes that its memory can have, ascending
    types: tuple[Size, ...] = ()  # if there are any, it can only be one of these instance types
    defers: bool = False  # a change that needs a restart can be stored, and waits for the next one
    pending: Size | None = None  # the size that it will have after its next restart, if that is another

    def is_live(self, old: Size, new: Size) -> bool:
        cpu_is_live = new.cpu == old.cpu or self.live_cpu is None or new.cpu <= self.live_cpu
        return cpu_is_live and (new.memory == old.memory or self.live_memory) and not self.types


ANY_SIZE = Sizing()


@dataclass(frozen=True)
class Windows:
    """How many seconds of a VM's history count: for growing, and for shrinking."""

    grow: int
    shrink: int


@dataclass(frozen=True)
class Demand:
    """The most that a VM asked for over a long time, which a smaller size must still serve. None is not known."""

    load: Fraction | None = None  # that lasted for some minutes
    peak_load: Fraction = Fraction(0)
    memory: int | None = None
    with_cache: bool = False  # that memory counts the page cache
    partial: bool = False  # too much of the time has no samples for them to justify shrinking
    unreadable: bool = False  # there is a history, and what it holds is not known


@dataclass(frozen=True)
class Usage:
    """What a VM used lately. No samples means that nothing is known."""

    load: tuple[Fraction, ...] = ()  # in busy cores
    memory_used: tuple[int, ...] = ()  # without the page cache
    memory_with_cache: int | None = None  # the peak, where the samples count the cache
    starved: bool = False  # it swaps or stalls for lack of memory
    lacks: str | None = None  # what it would take to have its memory without the cache
    past: Demand | None = None  # over the shrink window; None where the samples stand for that too
