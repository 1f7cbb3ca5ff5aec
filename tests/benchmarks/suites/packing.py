"""The published packing instances, through `Place` with the strategy `pack`."""

import os
from statistics import mean

from ..case import GIB, Case, Host, Vm
from ..measure import BERTH_LIMIT, PEER_LIMIT, replayed
from ..packing_instances import instances
from ..planners import baseline, berth
from ..table import BASELINE, BERTH, Row, duration

_TARGET = "mean within 1% of best known, none worse than the best heuristic, about 2 s each"
# What "about 2 s" is taken to allow the slowest instance.
_SLOWEST = 2.5
_PLANNERS = {
    BERTH: (berth.pack, BERTH_LIMIT),
    "as listed": (baseline.assign, PEER_LIMIT),
    "largest first": (baseline.assign_largest_first, PEER_LIMIT),
}


def rows(bench):
    if not os.environ.get("BERTH_REFERENCE_DATA"):
        return [Row("Packing instances", _TARGET, None, {BERTH: "skipped: BERTH_REFERENCE_DATA is not set"})]
    chosen = [one for one in instances() if not bench.quick or len(one.items) in (20, 40, 100)]
    jobs = {(name, index): (_pack, name, one) for name in _PLANNERS for index, one in enumerate(chosen)}
    results = bench.run(jobs)
    judged = {name: _judge([(one, results[name, index]) for index, one in enumerate(chosen)]) for name in _PLANNERS}
    text, holds = judged.pop(BERTH)
    cells = {BERTH: text, BASELINE: "; ".join(f"{name}: {text}" for name, (text, _) in judged.items())}
    return [Row(f"{len(chosen)} packing instances", _TARGET, holds, cells)]


def as_case(instance):
    def size(vector):
        return vector[0], *(amount * GIB for amount in vector[1:])

    hosts = {f"h{number:04}": Host(size(vector)) for number, vector in enumerate(instance.hosts)}
    vms = {f"vm{number:04}": Vm(size(vector)) for number, vector in enumerate(instance.items)}
    return Case(hosts, vms, strategy="pack")


def _pack(name, instance):
    planner, limit = _PLANNERS[name]
    return replayed(planner, as_case(instance), limit)


def _judge(pairs):
    """The cell, and whether the target holds."""
    packed = [(one, result) for one, result in pairs if result.good]
    if not packed:
        return pairs[0][1].status, False
    excess = mean(result.hosts / one.best_known - 1 for one, result in packed)
    worse = sum(result.hosts > one.best_heuristic for one, result in packed)
    times, failed = [result.seconds for _, result in packed], len(pairs) - len(packed)
    text = f"{excess:+.2%}, {worse} worse, mean {duration(mean(times))}, slowest {duration(max(times))}"
    holds = excess <= 0.01 and not worse and not failed and max(times) <= _SLOWEST
    return text + (f", {failed} failed" if failed else ""), holds
