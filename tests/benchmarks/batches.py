"""Seeded batches of new VMs for an empty fleet."""

import random

from .case import GIB, Case, Host, Vm
from .clusters import SIZES

MIXES = ("nine sizes", "all sizes different")
STRATEGIES = ("spread", "pack")


def batch(vms, mix, strategy):
    """Half as many hosts as VMs, in three zones. VMs are kept apart in threes, and spread in thirties."""
    dice = random.Random(1)
    if mix == "nine sizes":
        sizes = [(cpu, gib * GIB) for cpu, gib in dice.choices(list(SIZES), k=vms)]
    else:
        sizes = [(dice.randint(1, 32), mib) for mib in dice.sample(range(GIB, 128 * GIB), vms)]
    hosts = {f"h{number}": Host((128, 384 * GIB, 4000 * GIB), f"z{number % 3}") for number in range(vms // 2)}
    new = {
        f"vm{number}": Vm((*size, dice.choice((20, 100, 200)) * GIB), None, (f"g{number // 3}",), f"s{number // 30}")
        for number, size in enumerate(sizes)
    }
    return Case(hosts, new, strategy=strategy)
