"""A large batch through the engine, and a tenth of it."""

from itertools import product

from ..batches import MIXES, STRATEGIES, batch
from ..measure import BERTH_LIMIT, PEER_LIMIT, replayed
from ..planners import baseline, berth, ganeti
from ..table import BASELINE, BERTH, GANETI, Row, cell, within

_PLANNERS = {BERTH: berth.place, GANETI: ganeti.place, BASELINE: baseline.assign}


def rows(bench):
    vms = 120 if bench.quick else 10_000
    jobs = {
        (mix, strategy, column, count): (_place, column, count, mix, strategy)
        for column, mix, strategy, count in product(_PLANNERS, MIXES, STRATEGIES, (vms, vms // 10))
        if (column, strategy) != (GANETI, "pack")
    }
    results = bench.run(jobs, fresh=True)
    return [_row(results, vms, mix, strategy) for mix, strategy in product(MIXES, STRATEGIES)]


def _place(column, *shape):
    return replayed(_PLANNERS[column], batch(*shape), BERTH_LIMIT if column == BERTH else PEER_LIMIT)


def _row(results, vms, mix, strategy):
    pairs = {
        column: [results[mix, strategy, column, count] for count in (vms, vms // 10)]
        for column in _PLANNERS
        if (mix, strategy, column, vms) in results
    }
    cells = {column: f"{_cell(whole)}; a tenth: {_cell(tenth)}" for column, (whole, tenth) in pairs.items()}
    whole, tenth = pairs[BERTH]
    holds = False
    if whole.good and tenth.good:
        ratio = whole.seconds / tenth.seconds
        cells[BERTH] += f"; {whole.peak_mb:.0f} MB; ratio {ratio:.1f}"
        holds = within(whole, 2) and whole.peak_mb <= 500 and ratio <= 15 and not whole.uneven
    return Row(f"Place {vms:,} VMs on {vms // 2:,} hosts, {mix}, {strategy}", "2 s, 500 MB, ratio 15", holds, cells)


def _cell(result):
    return cell(result, f"{result.hosts:,} hosts", *([f"{result.uneven} groups uneven"] if result.uneven else []))
