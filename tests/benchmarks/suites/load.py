"""Balancing on measured load: days of real traces, and the time that a large cluster takes."""

import json
import tempfile
from pathlib import Path
from statistics import mean

from .. import traces
from ..clusters import cluster
from ..planners import baseline, berth, proxlb
from ..processes import least_cpu, module, write
from ..table import BASELINE, BERTH, PROXLB, Row, ratio_row
from .ratios import DRAIN

_ALONE = "left alone"
_BALANCERS = {
    BERTH: berth.balance_on_load,
    PROXLB: proxlb.balance_on_load,
    BASELINE: baseline.balance_on_load,
    _ALONE: traces.left_alone,
}
_VARIANTS = {
    "": [{}],
    ", shuffled and on 8 or 20 hosts": [{"seed": 901}, {"seed": 902, "hosts": 8}, {"seed": 903, "hosts": 20}],
}


def rows(bench):
    if not (files := traces.files()[: 1 if bench.quick else None]):
        return [Row("Days of measured load", "needs `BERTH_REFERENCE_DATA`", None, {}), _large_row(bench)]
    found = []
    for title, variants in list(_VARIANTS.items())[: 1 if bench.quick else None]:
        days = [traces.read_day(path, **variant) for path in files for variant in variants]
        jobs = {(key, n): (traces.replayed, one, day) for key, one in _BALANCERS.items() for n, day in enumerate(days)}
        scores = bench.run(jobs)
        by_balancer = {key: [scores[key, n] for n in range(len(days))] for key in _BALANCERS}
        found += replay_rows(f"{len(days)} days of measured load{title}", by_balancer)
    return [*found, _large_row(bench)]


def replay_rows(work, scores):
    over = {key: mean(one.overloaded for one in some) for key, some in scores.items()}
    moves = {key: mean(one.moves for one in some) for key, some in scores.items() if key != _ALONE}
    alone = over.pop(_ALONE)
    return [
        Row(
            f"Time above 90% of the cores, {work}",
            f"half of the {alone:.1%} when left alone; less than the peers",
            over[BERTH] <= alone / 2 and over[BERTH] < min(over[PROXLB], over[BASELINE]),
            {key: f"{share:.1%}" for key, share in over.items()},
        ),
        Row(
            f"Moves in a day, {work}",
            "a fifth of the baseline's",
            moves[BERTH] <= moves[BASELINE] / 5,
            {key: f"{count:.0f}" for key, count in moves.items()},
        ),
    ]


def _large_row(bench):
    fleet = cluster(20 if bench.quick else 1000, vms_a_host=15)
    options = {"metrics": traces.with_load(fleet), "policy": {"vm_overrides": [{"name": "*", "move": "auto"}]}}
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        common = {"provider": "file", "fleet_file": write(Path(one, "fleet.json"), fleet), "_ansible_check_mode": True}
        runs = (
            module(Path(one), "rebalance", **common, **options),
            module(Path(other), "host_maintenance", **common, **DRAIN),
        )
        moves = len(json.loads(runs[0]().output)["steps"])
        seconds, plain = least_cpu(runs, 3)
    work = f"Balance {len(fleet['hosts']):,} hosts on {traces.WINDOW} samples for each of {len(fleet['vms']):,} VMs"
    return ratio_row(f"{work} ({moves:,} moves), against a plain drain", 3, seconds, plain)
