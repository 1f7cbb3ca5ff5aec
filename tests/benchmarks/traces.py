"""Replays a day of measured cpu use against a balancer, and scores it. It shares no code with Berth."""

import os
import random
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from .case import GIB, Case, Host, Vm

HOUR, WINDOW = 12, 36  # in samples, which are five minutes apart
OVERCOMMIT = 16
_OVERLOADED = 0.9


@dataclass(frozen=True)
class Day:
    case: Case
    loads: dict[str, list[float]]  # busy cores, by VM


@dataclass(frozen=True)
class Score:
    overloaded: float  # the share of the hosts' samples that are above 90%
    moves: int


def files():
    """Each has a row for each VM: its cores, and then its use in percent. The traces are not in this tree."""
    folder = os.environ.get("BERTH_REFERENCE_DATA")
    return sorted(Path(folder, "load").glob("*.csv")) if folder else []


def read_day(path, hosts=12, mean_load=0.65, seed=None):
    """The VMs are dealt out in the order of their rows or, with a seed, of shuffled rows."""
    rows = [[float(cell) for cell in line.split(",")] for line in path.read_text().split()]
    if seed is not None:
        random.Random(seed).shuffle(rows)
    loads = {f"vm{n}": [cores * percent / 100 for percent in percents] for n, (cores, *percents) in enumerate(rows)}
    size = round(sum(map(fmean, loads.values())) / mean_load / hosts), 384 * 12 // hosts * GIB
    vms = {f"vm{n}": Vm((int(row[0]), int(row[0]) * 2 * GIB), f"h{n % hosts}") for n, row in enumerate(rows)}
    return Day(Case({f"h{n}": Host(size) for n in range(hosts)}, vms), loads)


def replayed(balancer, day):
    """From the fourth hour on, `balancer(case, loads)` gets the last three hours once an hour, and returns moves."""
    case, moves, over = day.case, 0, []
    for now in range(WINDOW, min(map(len, day.loads.values()))):
        if now % HOUR == 0:
            made = balancer(case, {name: series[now - WINDOW : now] for name, series in day.loads.items()})
            case, moves = case.after(made), moves + len(made)
        for name, host in case.hosts.items():
            over.append(sum(day.loads[vm][now] for vm in case.guests[name]) > _OVERLOADED * host.size[0])
    return Score(fmean(over), moves)


def left_alone(case, loads):
    return []


def with_load(fleet, samples=WINDOW, seed=1):
    """`metrics` for a generated fleet. A fifth of the VMs are busy, and each follows a wave of its own, with noise."""
    dice, found = random.Random(seed), {}
    for vm in fleet["vms"]:
        usual, start = dice.uniform(0.5, 1) if dice.random() < 0.2 else dice.uniform(0.1, 0.7), dice.randrange(samples)
        shares = (usual * (0.8 + 0.8 * abs((start + n) % samples / samples - 0.5)) for n in range(samples))
        found[vm["name"]] = {"load": [round(vm["cpu"] * min(one * dice.uniform(0.8, 1.2), 1), 3) for one in shares]}
    return found
