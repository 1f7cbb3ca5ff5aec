"""Hosts and VMs as numbers. Both are known by their places in the lists."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# An amount of each resource, memory first.
Vector = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Item:
    """VMs that land together."""

    needs: Sequence[Vector]  # on each kind of host. Hosts with slots differ in what one VM takes
    allowed: bytes  # for each host, whether it may go there
    groups: tuple[int, ...] = ()  # no two members of a group may be on one host
    vms: int = 1
    memory: int = 0
    disk: int = 0  # of a resident, what has to be copied as well as its memory

    @property
    def data(self) -> int:
        return self.memory + self.disk


@dataclass(frozen=True, slots=True)
class Resident:
    """An item that has a host, and that may be moved to make room."""

    item: Item
    host: int
    frees: Vector  # by leaving that host, which can be less than it needs on another


@dataclass(frozen=True)
class Problem:
    free: Sequence[Vector]  # on each host, with the residents there and the items not. It can be negative
    kinds: Sequence[int]  # of each host
    barred: Sequence[frozenset[int]]  # for each host, the groups of the VMs on it that are neither items nor residents
    items: Sequence[Item]
    residents: Sequence[Resident] = ()


def dice(seed: int = 1) -> Iterator[int]:
    """Numbers below 2^31 that look random, and are the same on every machine and in every run."""
    state = seed
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) & 0xFFFFFFFFFFFFFFFF
        yield state >> 33
