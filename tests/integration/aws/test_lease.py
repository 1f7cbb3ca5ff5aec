"""The lease in SSM, and runs that meet."""

import json
import threading
from contextlib import suppress

import pytest
from integration.aws.shared import HALF, WHOLE, A, ec2_writes, entry, intents, offer, plant, pool, where

from support.modules import call


@pytest.fixture
def host(aws):
    return aws.add_host().id


@pytest.fixture
def at_once(site, clock):
    def codes(module, *tasks):
        results = clock.at_once(lambda options: call(module, **site.connection, **options), tasks)
        return sorted(result.get("error", {}).get("code", "") for result in results)

    return codes


def test_runs_at_once_buy_one_pool(aws, at_once):
    assert at_once("dedicated_host", *[{"name": "p", "count": 2, "zone": A, "instance_family": "m5"}] * 4) == [""] * 4
    assert len(aws.hosts) == 2


def test_runs_at_once_share_hosts_and_make_no_vm_twice(aws, at_once):
    tasks = ({"vms": [entry("common", HALF), entry(name, HALF)], "host_offers": [offer()]} for name in "abc")

    assert at_once("vm", *tasks) == [""] * 3
    assert ([one[0] for one in where(aws)], len(aws.hosts), intents(aws)) == (["a", "b", "c", "common"], 2, [])


def test_runs_at_once_never_exceed_an_offers_max(aws, at_once):
    tasks = ({"vms": [entry(name, WHOLE)], "host_offers": [offer(max=2)]} for name in "abc")

    assert (at_once("vm", *tasks), len(aws.hosts)) == (["", "", "no_fit"], 2)


def test_old_leases_are_tidied_and_no_deleted_name_is_used_again(aws, site, host):
    for number in range(6):
        site.cordon(host, reason=f"round {number}")

    assert sorted(aws.parameters) == [f"/berth/lease-{number}" for number in (3, 4, 5, 6)]
    assert [one.error for one in aws.calls if one.error] == []


def test_a_run_that_acts_on_an_old_listing_finds_the_number_taken(aws, site, host):
    def two_other_runs_pass():
        for reason in "ab":
            site.cordon(host, reason=reason)

    aws.faults.call("PutParameter", two_other_runs_pass)

    site.cordon(host, reason="last")

    assert [one.error for one in aws.calls if one.error] == ["ParameterAlreadyExists"]


def test_a_lease_whose_reply_is_lost_is_recognised_even_in_a_late_listing(aws, site, host, clock):
    aws.faults.drop("PutParameter", after_effect=True)
    aws.faults.call("PutParameter", lambda: aws.faults.late_answers("GetParametersByPath"))

    assert site.cordon(host, lease_wait=0)["changed"]


def test_a_held_lease_is_waited_for_and_one_that_stands_still_is_broken(aws, site, host):
    plant(aws, "lease-7", holder="the nightly job", lifetime=60)
    assert "held by the nightly job" in site.cordon(host, lease_wait=0, fails="lease_busy")["msg"]

    plant(aws, "lease-7", holder="the nightly job", lifetime=0.05)
    site.cordon(host)
    assert json.loads(aws.parameters["/berth/lease-8"])["released"]


def test_a_run_whose_lease_is_taken_over_writes_nothing_more(aws, site):
    aws.faults.call("AllocateHosts", lambda: plant(aws, "lease-2", holder="another", lifetime=60))

    result = site.provision(entry("web"), host_offers=[offer()], fails="lease_lost")

    assert (ec2_writes(aws), result["still_billed"]) == (["AllocateHosts"], list(aws.hosts))


def test_the_lease_is_free_while_instances_boot(aws, site):
    pool(site)
    aws.state_seconds = 3600
    states = []

    def look():
        if json.loads(aws.parameters["/berth/lease-2"])["released"]:
            states.append(aws.instance("web").state)
            aws.settle()

    aws.faults.call("RunInstances", lambda: aws.faults.call("DescribeInstances", look, times=None))
    site.provision(entry("web"), wait_timeout=30)

    assert states[0] == "pending"


def test_steps_write_their_records_one_at_a_time_and_outlast_too_many_updates(aws, site):
    two_in_flight = threading.Barrier(2, timeout=0.5)
    met = []

    def meet():
        with suppress(threading.BrokenBarrierError):
            met.append(two_in_flight.wait())

    aws.faults.call("PutParameter", meet, skip=1, times=2)
    aws.faults.too_many_updates(times=5, skip=3)

    pool(site, count=4)

    assert (met, len(aws.hosts), intents(aws)) == ([], 4, [])
