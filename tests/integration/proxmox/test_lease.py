import json

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._execution.lease import Lease, latest
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.client import Api
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.login import read_login
from ansible_collections.berth.placement.plugins.module_utils._providers.proxmox.record_store import PoolRecords
from lab.proxmox.model import Pool
from support.modules import entry


@pytest.fixture
def version():
    return 9


@pytest.fixture
def records(site):
    return PoolRecords(Api(read_login(site.connection, {})))


def ignore(line):
    pass


def plant(cluster, number, **content):
    cluster.pools.setdefault("berth", Pool())
    cluster.pools[f"berth/lease-{number}"] = Pool(comment=json.dumps({"version": 1, **content}))


def test_numbers_only_rise_and_the_highest_is_never_deleted(cluster, records):
    for number in (1, 2, 3):
        with Lease(records, "test").held(0, ignore):
            assert (latest(records)[0], latest(records)[1]["released"]) == (number, False)

    assert (sorted(cluster.pools), latest(records)[1]["released"]) == (["berth", "berth/lease-3"], True)


def test_a_waiter_is_told_who_holds_it(site, records, tmp_path):
    progress = tmp_path / "progress"
    progress.touch()

    with Lease(records, "the nightly job").held(0, ignore):
        result = site.cordon(
            "pve1", lease_wait=0, environment={"BERTH_PROGRESS_FILE": str(progress)}, fails="lease_busy"
        )

    assert "held by the nightly job on" in result["msg"]
    assert progress.read_text().startswith("waiting for the lease, held by the nightly job")


def test_a_lease_that_keeps_changing_is_never_broken_and_one_that_stands_still_is(cluster, records):
    beats = iter(range(10**6))
    cluster.faults.call("GET", "/pools", lambda: plant(cluster, 7, lifetime=0.05, beat=next(beats)), times=None)
    with pytest.raises(BerthError, match="lease is held"), Lease(records, "waiter").held(0.5, ignore):
        pass

    cluster.faults.clear()
    with Lease(records, "waiter").held(30, ignore):
        assert latest(records)[0] == 8


def test_a_holder_renews(cluster, records, clock):
    with Lease(records, "holder").held(0, ignore):
        clock.skip(35)
        assert latest(records)[1]["beat"] == 3


def test_a_holder_that_cannot_renew_stops_trusting_its_lease(cluster, records, clock):
    lease = Lease(records, "holder")
    cluster.faults.reply("PUT", "/pools", times=None)

    with lease.held(0, ignore):
        clock.skip(44)
        lease.check()
        clock.skip(2)
        with pytest.raises(BerthError, match="could not be renewed"):
            lease.check()


def test_a_stalled_taker_of_an_old_number_loses(cluster, records):
    cluster.faults.call("POST", "/pools", lambda: plant(cluster, 5, holder="another", lifetime=60))

    with pytest.raises(BerthError, match="lease is held"), Lease(records, "stalled").held(0, ignore):
        pass

    assert sorted(cluster.pools) == ["berth", "berth/lease-5"]


def test_a_run_whose_lease_is_taken_over_writes_nothing_more(cluster, site):
    cluster.faults.call("POST", "/clone", lambda: plant(cluster, 2, holder="another", lifetime=60))

    site.provision(entry("web"), fails="lease_lost")

    assert [request.path for request in cluster.writes if request.path != "/pools"] == ["/nodes/pve1/qemu/9000/clone"]
