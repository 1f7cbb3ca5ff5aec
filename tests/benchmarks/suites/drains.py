"""Tight drains, against the fewest moves that the oracle finds."""

from collections import Counter
from statistics import mean

from ..case import from_fleet
from ..clusters import tight_drains
from ..measure import BERTH_LIMIT, GOOD, NOT_INSTALLED, PEER_LIMIT, replayed
from ..planners import baseline, berth, ganeti, proxlb
from ..table import BASELINE, BERTH, GANETI, PROXLB, SOLVER, Row, duration

_ORACLE_SECONDS = 3
_PLANNERS = {
    BERTH: (berth.drain, BERTH_LIMIT),
    GANETI: (ganeti.drain, 2),
    PROXLB: (proxlb.drain, PEER_LIMIT),
    BASELINE: (baseline.assign_largest_first, PEER_LIMIT),
}
# The solver takes every core, so it gets a sample. An odd stride takes both even and random starts.
_SOLVER_STRIDE = 5


def rows(bench):
    drains = {name: (fleet, host) for name, fleet, host in tight_drains()}
    if bench.quick:
        drains = dict([pair for pair in drains.items() if len(pair[1][0]["hosts"]) <= 8][::12])
    cases = {name: from_fleet(fleet).draining([host]) for name, (fleet, host) in drains.items()}
    oracle = bench.run({name: (_oracle, *drain) for name, drain in drains.items()})
    fewest = {name: len(cases[name].waiting) + extra for name, (extra, _) in oracle.items() if extra is not None}
    sample = list(fewest)[::_SOLVER_STRIDE]
    results = bench.run(
        {
            (key, name): (replayed, plan, cases[name], limit)
            for name in cases
            for key, (plan, limit) in _PLANNERS.items()
        }
    )
    results |= bench.run(
        {(SOLVER, name): (replayed, proxlb.drain_with_solver, cases[name], PEER_LIMIT) for name in sample}, alone=True
    )
    proved = sum(oracle[name][1] for name in fewest)
    tight, rest = [name for name in fewest if name.startswith("cpu-tight")], [n for n in cases if n not in fewest]
    work = f"{len(fewest)} tight drains that the oracle solves, {proved} with proof of the fewest moves"
    shown = [
        (work, "99% found, 95% fewest", list(fewest), _PLANNERS),
        (f"The {len(tight)} of those that are cpu-tight", "-", tight, _PLANNERS),
        (f"Every fifth of the {len(fewest)}", "-", sample, [*_PLANNERS, SOLVER]),
        (f"{len(rest)} tight drains that the oracle does not solve", "-", rest, _PLANNERS),
    ]
    return [_row(*one, results, fewest) for one in shown if one[2]]


def _oracle(fleet, host):
    # Not at the top, where it would load HiGHS into processes that run the copy inside ortools.
    from ..oracle import fewest_extra_moves

    return fewest_extra_moves(fleet, host, _ORACLE_SECONDS)


def _row(work, target, names, columns, results, fewest):
    pairs = {column: [(results[column, name], fewest.get(name)) for name in names] for column in columns}
    found, least = _counts(pairs[BERTH])
    holds = None if target == "-" else found >= 0.99 * len(names) and least >= 0.95 * len(names)
    return Row(work, target, holds, {column: _cell(pairs[column]) for column in columns})


def _counts(pairs):
    """How many plans were found, and how many of them have no more moves than the oracle's."""
    found = [(result, moves) for result, moves in pairs if result.good]
    return len(found), sum(moves is not None and result.moves <= moves for result, moves in found)


def _cell(pairs):
    statuses = Counter(result.status for result, _ in pairs)
    if NOT_INSTALLED in statuses:
        return NOT_INSTALLED
    found, least = _counts(pairs)
    parts = [f"{found} found", *([f"{least} fewest"] if pairs[0][1] is not None else [])]
    parts += [f"{count} {status}" for status, count in sorted(statuses.items()) if status != GOOD]
    if times := [result.seconds for result, _ in pairs if result.seconds is not None]:
        parts.append(f"mean {duration(mean(times))}")
    return ", ".join(parts)
