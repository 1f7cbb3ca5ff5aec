"""The published packing instances, read from the folder that BERTH_REFERENCE_DATA names.

Their licences keep them out of this repository. SOURCES.md in that folder gives their origins and formats.
"""

from __future__ import annotations

import csv
import os
import random
from dataclasses import dataclass
from pathlib import Path

Vector = tuple[int, ...]


@dataclass(frozen=True)
class Instance:
    name: str
    family: str
    hosts: list[Vector]
    items: list[Vector]
    lower_bound: int
    best_known: int
    best_heuristic: int


def instances() -> list[Instance]:
    folder = Path(os.environ["BERTH_REFERENCE_DATA"]) / "packing"
    rows = csv.DictReader((folder / "best_known.csv").read_text().splitlines())
    return [_instance(folder / row["file"], row) for row in rows]


def _instance(path: Path, row: dict[str, str]) -> Instance:
    lines = [line for line in path.read_text().splitlines() if line.strip()]
    hosts, items = _read_vbp(lines) if path.suffix == ".vbp" else _read_vmp(lines)
    # Some files list their items in the order of the best packing, which any greedy pass would then find.
    random.Random(1).shuffle(items)
    return Instance(
        name=path.stem,
        family=row["set"],
        hosts=hosts,
        items=items,
        lower_bound=int(row["lower_bound"]),
        best_known=int(row["best_known"]),
        best_heuristic=int(row["best_published_heuristic"]),
    )


def _read_vbp(lines: list[str]) -> tuple[list[Vector], list[Vector]]:
    """Hosts are identical and unlimited, so there is one for each item."""
    _, capacity, _, *rows = map(_numbers, lines)
    items = [row[:-1] for row in rows for _ in range(row[-1])]
    return [capacity] * len(items), items


def _read_vmp(lines: list[str]) -> tuple[list[Vector], list[Vector]]:
    """With one type of host, two lines give its cpu and its memory. With two types, they give one type each."""
    counts, first, second, _, *rows = map(_numbers, lines[1:])
    hosts = [first + second] * counts[0] if len(counts) == 1 else [first] * counts[0] + [second] * counts[1]
    return hosts, [row[:2] for row in rows]


def _numbers(line: str) -> Vector:
    return tuple(map(int, line.replace(",", " ").split()))
