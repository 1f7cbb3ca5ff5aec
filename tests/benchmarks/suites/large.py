"""A drain, the N+1 check and waves on one large cluster."""

from ..case import from_fleet
from ..claims import at_risk, berth_waves, peer_waves
from ..clusters import cluster
from ..measure import BERTH_LIMIT, PEER_LIMIT, replayed, timed
from ..planners import baseline, berth, ganeti, proxlb
from ..table import BASELINE, BERTH, GANETI, PROXLB, SOLVER, Row, cell, duration, within
from . import waves

# It is the yardstick for the number of waves, so it gets the time that it needs.
_HROLLER_LIMIT = 20
DRAINERS = {
    BERTH: (berth.drain, BERTH_LIMIT),
    GANETI: (ganeti.drain, PEER_LIMIT),
    PROXLB: (proxlb.drain, PEER_LIMIT),
    SOLVER: (proxlb.drain_with_solver, PEER_LIMIT),
    BASELINE: (baseline.assign_largest_first, PEER_LIMIT),
}


def rows(bench):
    case = from_fleet(cluster(10 if bench.quick else 1000, vms_a_host=15))
    busiest = case.draining([max(case.hosts, key=lambda host: len(case.guests[host]))])
    jobs = {
        ("waves", GANETI): (peer_waves, ganeti.waves, case, _HROLLER_LIMIT),
        ("waves", BERTH): (berth_waves, case),
        ("singly", BERTH): (berth_waves, case, 1),
        ("risk", BERTH): (at_risk, berth.hosts_at_risk, case, BERTH_LIMIT),
        ("risk", BASELINE): (at_risk, baseline.hosts_at_risk, case, PEER_LIMIT),
        ("risk", GANETI): (timed, ganeti.check_failover, case, PEER_LIMIT),
        **{("drain", key): (replayed, planner, busiest, limit) for key, (planner, limit) in DRAINERS.items()},
    }
    results = bench.run(jobs, fresh=True)
    size = f"{len(case.hosts):,} hosts and {len(case.vms):,} VMs"
    return [_drain_row(size, results), _risk_row(size, results), *_wave_rows(size, results)]


def _drain_row(size, results):
    cells = {key: cell(results["drain", key], f"{results['drain', key].moves} moves") for key in DRAINERS}
    return Row(f"Drain the host with most VMs, {size}", "1 s", within(results["drain", BERTH], 1), cells)


def _risk_row(size, results):
    cells = {key: cell(results["risk", key], f"{results['risk', key].answer} at risk") for key in (BERTH, BASELINE)}
    cells[GANETI] = cell(results["risk", GANETI], "N+1 holds" if results["risk", GANETI].answer else "N+1 fails")
    return Row(f"N+1 check, {size}", "1 s", within(results["risk", BERTH], 1), cells)


def _wave_rows(size, results):
    singly, ours, theirs = results["singly", BERTH], results["waves", BERTH], results["waves", GANETI]
    cells = {
        BERTH: cell(ours, f"{ours.answer} waves"),
        GANETI: f"{duration(theirs.seconds)}, waves: {waves.peer_count(theirs)}" if theirs.good else theirs.status,
    }
    one_by_one = {BERTH: cell(singly, f"{singly.answer} waves")}
    return [
        Row(f"Waves with `max_hosts: 1`, {size}", "5 s", within(singly, 5), one_by_one),
        Row(
            f"Waves without a limit, {size}",
            f"5 s; {waves.TARGET}",
            within(ours, 5) and waves.holds(ours, theirs),
            cells,
        ),
    ]
