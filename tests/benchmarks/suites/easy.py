"""Requests on a small cluster with room to spare, where a search would be a waste."""

from dataclasses import replace

from ..case import GIB, Vm, from_fleet
from ..clusters import cluster
from ..measure import BERTH_LIMIT, PEER_LIMIT, replayed
from ..planners import baseline, berth, ganeti
from ..table import BASELINE, BERTH, GANETI, Row, cell, within
from .large import DRAINERS

_PACKERS = {BERTH: (berth.place, BERTH_LIMIT), BASELINE: (baseline.assign, PEER_LIMIT)}
_SPREADERS = {**_PACKERS, GANETI: (ganeti.place, PEER_LIMIT)}


def rows(bench):
    small = from_fleet(cluster(8, fill=0.5, even=True))
    new = {f"new{number}": Vm((2, 4 * GIB), apart=("new",)) for number in range(3)}
    request = replace(small, vms=small.vms | new)
    works = {
        "Place 3 VMs on 8 half-full hosts, spread": (request, _SPREADERS),
        "Place 3 VMs on 8 half-full hosts, pack": (replace(request, strategy="pack"), _PACKERS),
        "Drain one of 8 half-full hosts": (small.draining(["h0"]), DRAINERS),
    }
    jobs = {
        (work, column): (replayed, planner, case, limit)
        for work, (case, planners) in works.items()
        for column, (planner, limit) in planners.items()
    }
    # A module gets one call in its process, so none is measured warm.
    results = bench.run(jobs, fresh=True, alone=True)
    return [
        Row(work, "50 ms", within(results[work, BERTH], 0.05), {key: cell(results[work, key]) for key in planners})
        for work, (_, planners) in works.items()
    ]
