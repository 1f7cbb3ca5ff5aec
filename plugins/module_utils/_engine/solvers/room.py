"""Find hosts for the VMs of a tight drain, moving as few other VMs as possible to make room."""

from __future__ import annotations

from dataclasses import dataclass

from .problem import Problem
from .room_layout import Layout
from .room_order import Record
from .room_shortage import GroupShortage, ItemShortage, ResourceShortage, Shortage, shortage
from .room_tree import Tree
from .room_walk import Walk

__all__ = ["GroupShortage", "ItemShortage", "Outcome", "ResourceShortage", "Shortage", "make_room", "shortage"]

GLANCE = 5_000
PATIENCE = 60_000


@dataclass(frozen=True)
class Outcome:
    hosts: list[int] | None  # of each item, or None if no plan was found
    moves: list[tuple[int, int]]  # a resident and its target. They run in this order, before any item arrives
    impossible: bool = False  # it is proved that no arrangement holds every item


def make_room(problem: Problem, effort: float = 1.0) -> Outcome:
    if not problem.items:
        return Outcome([], [])
    if shortage(problem):
        return Outcome(None, [], impossible=True)
    layout, record = Layout(problem), Record()
    tree, walk = Tree(layout, record), Walk(layout, record)
    work = int(effort * (1_000_000 if len(problem.free) < 200 else 250_000))
    settled = tree.search(GLANCE)
    if not settled:
        walk.find(work * 3 // 4)
        if record.plan:
            walk.improve(work, int(effort * PATIENCE))
        else:
            settled = tree.search(work // 4)
    if record.plan:
        return Outcome(record.plan.hosts, record.plan.moves)
    return Outcome(None, [], impossible=settled and not tree.met_an_arrangement)
