"""Berth's time against each peer's, at a size where they all finish."""

from ..batches import MIXES, batch
from ..case import from_fleet
from ..claims import at_risk, berth_waves, peer_waves
from ..clusters import cluster
from ..measure import replayed, timed
from ..planners import baseline, berth, ganeti, proxlb
from ..table import BASELINE, BERTH, GANETI, PROXLB, Row, cell
from .balance import balanced

_LIMIT = 90


def rows(bench):
    hosts = 6 if bench.quick else 50
    case = from_fleet(cluster(hosts, vms_a_host=15))
    busiest = case.draining([max(case.hosts, key=lambda host: len(case.guests[host]))])
    new = batch(4 * hosts, next(iter(MIXES)), "spread")
    small = from_fleet(cluster(min(hosts, 20), vms_a_host=15))  # hbal takes minutes for more
    size = f"{hosts} hosts and {len(case.vms)} VMs"
    placers = {BERTH: berth.place, GANETI: ganeti.place, BASELINE: baseline.assign}
    drainers = {BERTH: berth.drain, GANETI: ganeti.drain, PROXLB: proxlb.drain, BASELINE: baseline.assign_largest_first}
    balancers = {BERTH: berth.balance, GANETI: ganeti.balance, PROXLB: proxlb.balance}
    work = {
        f"Place {4 * hosts} VMs on {2 * hosts} hosts": {
            key: (replayed, one, new, _LIMIT) for key, one in placers.items()
        },
        f"Drain one host, {size}": {key: (replayed, one, busiest, _LIMIT) for key, one in drainers.items()},
        f"N+1 check, {size}": {
            BERTH: (at_risk, berth.hosts_at_risk, case, _LIMIT),
            GANETI: (timed, ganeti.check_failover, case, _LIMIT),
            BASELINE: (at_risk, baseline.hosts_at_risk, case, _LIMIT),
        },
        f"Waves, {size}": {BERTH: (berth_waves, case), GANETI: (peer_waves, ganeti.waves, case, _LIMIT)},
        f"Balance, {len(small.hosts)} hosts and {len(small.vms)} VMs": {
            key: (balanced, one, small, _LIMIT) for key, one in balancers.items()
        },
    }
    results = bench.run({(title, key): job for title, jobs in work.items() for key, job in jobs.items()}, fresh=True)
    return [_row(title, {key: results[title, key] for key in jobs}) for title, jobs in work.items()]


def _row(title, results):
    ours = results[BERTH].seconds

    def against_berth(result):
        if result.seconds is None or not ours:
            return result.status
        return f"{result.seconds / ours:,.1f} times" + ("" if result.good else f", {result.status}")

    return Row(
        title, "-", None, {key: cell(one) if key == BERTH else against_berth(one) for key, one in results.items()}
    )
