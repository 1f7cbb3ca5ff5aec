"""The number of waves, against `hroller`."""

from dataclasses import replace
from itertools import product

from ..case import from_fleet
from ..claims import berth_waves, peer_waves
from ..clusters import cluster
from ..measure import NO_PLAN, PEER_LIMIT
from ..planners import ganeti
from ..table import BERTH, GANETI, Row, duration

TARGET = "no rule broken; no more than `hroller`, or one more where its plan fails"
_FILLS = (0.5, 0.7, 0.8)
_KINDS = ("all rules", "memory only")


def rows(bench):
    sizes = (8,) if bench.quick else (8, 24, 100)
    cases = {key: _case(*key) for key in product(sizes, _KINDS, _FILLS)}
    ours = bench.run({key: (berth_waves, case) for key, case in cases.items()})
    theirs = bench.run({key: (peer_waves, ganeti.waves, case, PEER_LIMIT) for key, case in cases.items()})
    return [
        _row(hosts, kind, [(ours[hosts, kind, fill], theirs[hosts, kind, fill]) for fill in _FILLS])
        for hosts, kind in product(sizes, _KINDS)
    ]


def holds(ours, theirs):
    """None if there is nothing to compare with."""
    if not ours.good:
        return False
    if not theirs.good:
        return True if theirs.status == NO_PLAN else None
    count, rejected = theirs.answer
    return ours.answer <= count + bool(rejected)


def peer_count(result):
    if not result.good:
        return result.status
    count, rejected = result.answer
    return f"{count} ({rejected} rejected)" if rejected else str(count)


def _case(hosts, kind, fill):
    """`hroller` plans by memory alone, so it also gets clusters where nothing else counts."""
    case = from_fleet(cluster(hosts, fill=fill, seed=hosts))
    if kind == "all rules":
        return case
    return replace(
        case,
        hosts={name: replace(host, size=(4 * host.size[0], host.size[1])) for name, host in case.hosts.items()},
        vms={name: replace(vm, apart=()) for name, vm in case.vms.items()},
    )


def _row(hosts, kind, pairs):
    ours, theirs = zip(*pairs, strict=True)
    verdicts = {holds(*pair) for pair in pairs}
    cells = {
        BERTH: _cell(ours, [str(result.answer) if result.good else result.status for result in ours]),
        GANETI: _cell(theirs, map(peer_count, theirs)),
    }
    work = f"Waves for {hosts} hosts, {kind}, {' / '.join(f'{fill:.0%}' for fill in _FILLS)} full"
    return Row(work, TARGET, False if False in verdicts else None if None in verdicts else True, cells)


def _cell(results, counts):
    times = [result.seconds for result in results if result.seconds is not None]
    return f"{' / '.join(counts)}, slowest {duration(max(times))}" if times else results[0].status
