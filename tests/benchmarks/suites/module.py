"""The large batch through the real module, in wall time."""

import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

from ..batches import MIXES, STRATEGIES, batch
from ..measure import BERTH_LIMIT, replayed
from ..planners import berth_module
from ..table import BERTH, Row, cell, within


def rows(bench):
    vms = 120 if bench.quick else 10_000
    ways = [("the module's process", berth_module.alone, *shape) for shape in product(MIXES, STRATEGIES)]
    ways.append(("`ansible-playbook`", berth_module.in_a_playbook, MIXES[0], STRATEGIES[0]))
    jobs = {
        f"{vms:,} VMs through {way}, {mix}, {strategy}": (_place, planner, vms, mix, strategy)
        for way, planner, mix, strategy in ways
    }
    results = bench.run(jobs, alone=True)
    return [Row(work, "5 s", within(result, 5), {BERTH: cell(result)}) for work, result in results.items()]


def _place(planner, *shape):
    with tempfile.TemporaryDirectory() as folder:
        return replayed(partial(planner, folder=Path(folder)), batch(*shape), BERTH_LIMIT, clock=time.monotonic)
