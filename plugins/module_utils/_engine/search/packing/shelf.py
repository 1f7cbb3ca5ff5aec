"""An index that finds all the items that fit into a given room at once."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import or_
from typing import TypeVar

from .model import Model

Key = TypeVar("Key")

# For one resource: its field, the needs that occur in rising order, and the items that need less than each of them.
Ladder = tuple[int, list[int], list[int]]


class Shelf:
    """Items in a row, the most wanted last. A set of them is an integer with a bit for each place in the row.

    So sets are intersected in one operation, and the most wanted member is at `bit_length() - 1`.
    """

    def __init__(self, model: Model, items: Iterable[int]) -> None:
        self.model = model
        self.items = list(items)
        self.shapes = [model.items[item] for item in self.items]
        self.everything = (1 << len(self.items)) - 1
        self._by_allowed = sets((shape.allowed, place) for place, shape in enumerate(self.shapes))
        self._by_group = sets((group, place) for place, shape in enumerate(self.shapes) for group in shape.groups)
        self._ladders: dict[int, list[Ladder]] = {}

    def welcome(self, host: int) -> int:
        """The items that the host could take if it had no other."""
        members = self.everything
        for allowed, alike in self._by_allowed.items():
            if not allowed[host]:
                members ^= alike
        for group in self.model.barred[host]:
            members &= ~self._by_group.get(group, 0)
        return self.fitting(members, self.model.rooms[host], self.model.kinds[host])

    def welcome_cost(self, host: int) -> float:
        return 2 + (len(self._by_allowed) + len(self.model.barred[host])) * (0.1 + len(self.items) / 50_000)

    def fitting(self, members: int, room: int, kind: int) -> int:
        """The members that fit into the room, each on its own."""
        for field, needs, below in self._ladders.get(kind) or self._build_ladders(kind):
            members &= below[bisect_right(needs, room & field)]
        return members

    def beside(self, place: int, members: int, room: int, kind: int) -> tuple[int, int]:
        """The other members that can still join when one has entered the room, and the room that is left."""
        shape = self.shapes[place]
        room -= shape.needs[kind]
        for group in shape.groups:
            members &= ~self._by_group[group]
        return self.fitting(members ^ (members & 1 << place), room, kind), room

    def _build_ladders(self, kind: int) -> list[Ladder]:
        ladders = self._ladders[kind] = []
        for field in self.model.fields:
            by_need = sets((shape.needs[kind] & field, place) for place, shape in enumerate(self.shapes))
            needs = sorted(by_need)
            ladders.append((field, needs, list(accumulate(map(by_need.pop, needs), or_, initial=0))))
        return ladders


def sets(keyed_places: Iterable[tuple[Key, int]]) -> dict[Key, int]:
    """The set of the places that have each key."""
    found: dict[Key, int] = {}
    for key, place in keyed_places:
        found[key] = found.get(key, 0) | 1 << place
    return found


def places(members: int) -> Iterator[int]:
    """The places in a set, the most wanted first."""
    while members:
        place = members.bit_length() - 1
        members ^= 1 << place
        yield place
