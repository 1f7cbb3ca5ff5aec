"""How even a cluster is after as many moves as a peer makes, and how long a large one takes."""

from dataclasses import dataclass, replace
from statistics import mean

from .. import replay
from ..case import from_fleet
from ..clusters import CPU_TIGHT, ODD_SIZES, UNEQUAL, cluster
from ..measure import BERTH_LIMIT, GOOD, PEER_LIMIT, status_of, timed
from ..planners import berth, ganeti, proxlb
from ..table import BERTH, GANETI, PROXLB, Row, cell, duration, within

_PEERS = {GANETI: ganeti.balance, PROXLB: proxlb.balance}
_PEER_LIMIT = 90  # they are the yardstick here, so they get the time that they need
_KINDS = [
    (8, {"fill": 0.7}),
    (8, {"fill": 0.5}),
    (8, {"fill": 0.7, "models": CPU_TIGHT}),
    (9, {"fill": 0.6, "models": UNEQUAL, "sizes": ODD_SIZES}),
    (14, {"fill": 0.7, "sizes": ODD_SIZES}),
    (20, {"fill": 0.7}),
]
# The planner was developed against the first, and has never been changed for the sake of the second.
_SEEDS = {"seeds used in development": (1, 2), "other seeds": (901, 902, 903)}
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Match:
    moves: int
    ours: tuple[float, float]  # the deviations of memory and cpu
    theirs: tuple[float, float]
    sound: bool  # Berth's moves are no more, and keep the rules

    @property
    def lost(self):
        return not self.sound or sum(self.ours) > sum(self.theirs) + _ROUNDING


def against(peer, case, ours=berth.balance):
    """The peer's result, whose answer is a match at a third of its moves, at two thirds, and at all of them."""
    result = timed(peer, case, _PEER_LIMIT)
    if not result.good:
        return result
    matches = []
    for count in sorted({len(result.answer) * part // 3 for part in (1, 2, 3)} - {0}):
        moves = ours(case, max_moves=count, min_gain=0)()
        figures = (replay.deviations(case, one) for one in (moves, result.answer[:count]))
        matches.append(Match(count, *figures, sound=len(moves) <= count and status_of(case, moves) == GOOD))
    return replace(result, answer=matches)


def holds(results):
    matches = _matches(results)
    return not any(match.lost for match in matches) if matches else None


def balanced(planner, case, limit):
    """The result, whose answer is the deviations at the end."""
    result = timed(planner, case, limit)
    if not result.good:
        return result
    moves = result.answer
    return replace(result, status=status_of(case, moves), moves=len(moves), answer=replay.deviations(case, moves))


def rows(bench):
    found = []
    for title, seeds in _SEEDS.items():
        kinds = _KINDS[:1] if bench.quick else _KINDS
        cases = [from_fleet(cluster(hosts, seed=seed, **options)) for hosts, options in kinds for seed in seeds]
        results = bench.run(
            {(key, n): (against, peer, case) for key, peer in _PEERS.items() for n, case in enumerate(cases)}
        )
        found += [_row(title, key, [results[key, n] for n in range(len(cases))]) for key in _PEERS]
    return [*found, _large_row(bench)]


def _matches(results):
    return [match for result in results if result.good for match in result.answer]


def _row(title, peer, results):
    work = f"Balance {len(results)} clusters with as many moves as {peer}, {title}"
    if not (matches := _matches(results)):
        return Row(work, "at least as even", None, {peer: results[0].status})
    won, answered = sum(not match.lost for match in matches), [one for one in results if one.good]
    time = duration(mean(one.seconds for one in answered))
    cells = {
        BERTH: f"{_shown(match.ours for match in matches)}; at least as even in {won} of {len(matches)}",
        peer: f"{_shown(match.theirs for match in matches)}; {len(answered)} answered, mean {time}",
    }
    return Row(work, "at least as even", holds(results), cells)


def _shown(deviations):
    memory, cpu = map(mean, zip(*deviations, strict=True))
    return f"memory {memory:.2f}, cpu {cpu:.2f}"


def _large_row(bench):
    case = from_fleet(cluster(10 if bench.quick else 1000, vms_a_host=15))
    jobs = {key: (balanced, peer, case, PEER_LIMIT) for key, peer in _PEERS.items()}
    results = bench.run({BERTH: (balanced, berth.balance, case, BERTH_LIMIT), **jobs}, fresh=True)
    cells = {key: cell(one, f"{one.moves} moves", one.answer and _shown([one.answer])) for key, one in results.items()}
    work = f"Balance {len(case.hosts):,} hosts and {len(case.vms):,} VMs, from {_shown([replay.deviations(case, [])])}"
    return Row(work, "2 s", within(results[BERTH], 2), cells)
