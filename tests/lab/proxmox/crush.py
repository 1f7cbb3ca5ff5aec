"""Where Ceph keeps its data: the CRUSH tree, the rules, and the OSDs of each placement group."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass, field

# Enough of them that, on the lab's few hosts, every placement that a rule permits occurs.
_DRAWS = 400


@dataclass
class Bucket:
    """An OSD is one too, of type `osd`."""

    name: str
    type: str
    children: list[Bucket] = field(default_factory=list)
    device_class: str = ""

    def walk(self) -> Iterator[Bucket]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def osds(self) -> list[str]:
        return [one.name for one in self.walk() if one.type == "osd"]


@dataclass(frozen=True)
class Pool:
    """`steps` are those of its rule, as crushtool prints them."""

    name: str
    size: int
    min_size: int
    steps: tuple[str, ...]
    erasure: bool = False

    def rule_text(self, number: int) -> str:
        tries = ("set_chooseleaf_tries 5", "set_choose_tries 100") if self.erasure else ()
        lines = [f"id {number}", f"type {'erasure' if self.erasure else 'replicated'}"]
        lines += [f"step {step}" for step in (*tries, *self.steps)]
        return "\n\t".join([f"rule {self.name}_rule {{", *lines]) + "\n}\n"

    def placements(self, root: Bucket, out: set[str]) -> set[frozenset[str]]:
        draw = random.Random(self.name)
        return {frozenset(self._place(root, out, draw)[: self.size]) for _ in range(_DRAWS)}

    def _place(self, root: Bucket, out: set[str], draw: random.Random) -> list[str]:
        placed: list[str] = []
        chosen: list[Bucket] = []
        usable: set[str] = set()
        for verb, *words in map(str.split, self.steps):
            if verb == "take":
                chosen = [one for one in root.walk() if one.name == words[0]]
                usable = {one.name for one in root.walk() if words[2:] in ([], [one.device_class])} - out
            elif verb == "emit":
                placed += [draw.choice(sorted(usable.intersection(one.osds))) for one in chosen]
            else:
                count = int(words[-3]) if int(words[-3]) > 0 else self.size + int(words[-3])
                offered = [
                    [one for one in parent.walk() if one.type == words[-1] and not usable.isdisjoint(one.osds)]
                    for parent in chosen
                ]
                chosen = [one for some in offered for one in draw.sample(some, min(count, len(some)))]
        return placed
