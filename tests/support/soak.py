"""How much a reliability test does: a seeded part in `make test`, and all of it in `make soak`."""

import os
import random

SOAK = os.environ.get("BERTH_SOAK") == "1"

# How many cases each call of `sample` or `rounds` gave. tests/conftest.py adds them up for the soak's last lines.
tried = []


def sample(cases, quick, seed=0):
    """Every case in a soak, and otherwise the same `quick` of them each time, in their order."""
    cases = list(cases)
    tried.append(len(cases))
    if SOAK or len(cases) <= quick:
        return cases
    return [cases[index] for index in sorted(random.Random(seed).sample(range(len(cases)), quick))]


def rounds(quick, full):
    tried.append(full)
    return range(full if SOAK else quick)
