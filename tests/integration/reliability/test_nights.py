"""Whole patch nights with trouble at random points. The lab watches for outages, and the hooks for debts."""

import pytest

from support.nights import ENDING, Night
from support.soak import rounds

pytestmark = pytest.mark.soak


def records(cluster):
    return [name for name in cluster.pools if name.startswith("berth/") and not name.startswith("berth/lease-")]


@pytest.mark.parametrize("seed", rounds(2, 120))
def test_a_night_stops_no_service_and_its_reruns_leave_nothing(seed, tmp_path, clock):
    night = Night(seed, tmp_path, clock)
    cluster, endings = night.cluster, []

    for run in night.runs():
        endings.append(run.failure.get("msg", "done") if run else "killed")
        told = f"{night}: {endings}"
        assert (cluster.watcher.outages, night.faults) == ([], []), told
        assert len(endings) <= 1 + sum(trouble in ENDING for trouble in night.troubles), told
        if run and cluster.ceph.flags:
            assert "noout" in " ".join(run.lines[-8:]), told

    cluster.settle()
    assert (night.patched, night.out_of_service) == (set(cluster.nodes), set()), told
    assert night.guests() == night.homes, told
    assert (records(cluster), cluster.ceph.flags, cluster.ha.maintenance) == ([], set(), set()), told
    assert (cluster.power_changes, cluster.ceph.clean, cluster.watcher.outages) == ([], True, []), told
