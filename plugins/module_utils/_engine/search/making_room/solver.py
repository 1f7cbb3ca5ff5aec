"""Find hosts for the VMs of a tight drain, moving as few other VMs as possible to make room."""

from __future__ import annotations

from dataclasses import dataclass

from ..problem import Problem
from .layout import Layout
from .order import Record
from .shortages import GroupShortage, ItemShortage, ResourceShortage, Shortage, shortage
from .tree import Tree
from .walk import Walk

__all__ = ["GroupShortage", "ItemShortage", "Outcome", "ResourceShortage", "Shortage", "make_room", "shortage"]

# Work at effort 1, as `Layout.work` counts it.
GLANCE = 5_000  # for the tree's first look, which settles easy problems and tiny ones
PATIENCE = 45_000  # without saving a move, for each move of the best plan
MOST_WORK = 800_000
LEAST_WORK = 150_000
# A large fleet gets less, since all else about its drain takes longer, and it has more ways to make room.
WORK_TIMES_HOSTS = 60_000_000


@dataclass(frozen=True)
class Outcome:
    hosts: list[int] | None  # of each item, or None if no plan was found
    moves: list[tuple[int, int]]  # a resident and its target. They run in this order, before any item arrives
    impossible: bool = False  # it is proved that no arrangement holds every item


def make_room(problem: Problem, effort: float = 1.0) -> Outcome:
    """The plan with the fewest extra moves, and then the least data copied, that this much effort finds."""
    if not problem.items:
        return Outcome([], [])
    if shortage(problem):
        return Outcome(None, [], impossible=True)
    layout, record = Layout(problem), Record()
    tree, walk = Tree(layout, record), Walk(layout, record)
    work = int(effort * min(MOST_WORK, max(LEAST_WORK, WORK_TIMES_HOSTS // len(problem.free))))

    settled = tree.search(GLANCE) and not layout.overlooked_hosts
    if not settled:
        walk.find(work * 3 // 5)
    if not settled and not record.plan:
        # The only way may lead through a host that looked too full, and a proof has to consider them all.
        layout.width = len(layout.hosts)
        walk.find(work * 5 // 6)
        settled = not record.plan and tree.search(work // 6)
    if not settled:
        walk.improve(work, int(effort * PATIENCE))

    if record.plan:
        return Outcome(record.plan.hosts, record.plan.moves)
    # An arrangement whose moves could not be ordered leaves the question open.
    return Outcome(None, [], impossible=settled and not tree.met_an_arrangement)
