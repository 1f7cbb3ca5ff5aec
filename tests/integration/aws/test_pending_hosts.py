"""A host that is not ready is waited for without the lease."""

import pytest
from integration.aws.shared import (
    ANY_HOST,
    HALF,
    WHOLE,
    die_before,
    entry,
    intents,
    lease_is_free,
    mac,
    offer,
    pool,
    where,
)

from lab.aws import lifecycle

RESTART = {"allow": "restart", "policy": ANY_HOST}
SOON = {"wait_timeout": 20}


def once_the_lease_is_free(aws, event):
    """Has something happen while a run reads hosts, after it has held the lease and given it up."""
    waiting = [event]

    def look():
        if waiting and lease_is_free(aws):
            waiting.pop()()

    aws.faults.call("PutParameter", lambda: aws.faults.call("DescribeHosts", look, times=None))


@pytest.fixture
def macs(aws):
    """Two Mac hosts, with an instance on the first. Scrubbing ends only when the test says so."""
    aws.scrub_seconds = 3600
    source, target = (aws.add_host(instance_type="mac2.metal").id for _ in range(2))
    aws.add_instance("ci", source, "mac2.metal")
    return source, target


def test_another_run_changes_the_region_while_a_restore_waits_for_a_scrubbed_mac(aws, site, macs):
    other = aws.add_host().id
    site.drain(macs[0], **RESTART)
    meanwhile = []
    once_the_lease_is_free(aws, lambda: (meanwhile.append(site.cordon(other, lease_wait=0)), aws.settle()))

    site.restore(macs[0], policy=ANY_HOST, **SOON)

    assert (where(aws), meanwhile[0]["changed"]) == ([("ci", macs[0], "running")], True)


def test_a_mac_that_was_shut_down_is_started_once_its_host_is_scrubbed(aws, site, macs):
    site.drain(macs[0], policy={"vm_overrides": [{"name": "ci", "allow": "shutdown"}]})
    once_the_lease_is_free(aws, aws.settle)

    site.restore(macs[0], **SOON)

    assert where(aws) == [("ci", macs[0], "running")]


def test_a_mac_that_does_not_start_goes_back_once_its_host_is_scrubbed(aws, site, macs):
    aws.faults.fail_start(host=macs[1])
    once_the_lease_is_free(aws, aws.settle)

    message = site.drain(macs[0], **RESTART, **SOON, fails="task_failed")["msg"]

    assert f"ci is running on {macs[0]} again" in message
    assert (where(aws), intents(aws)) == ([("ci", macs[0], "running")], [])


@pytest.mark.parametrize("fate", ["released", "scrubbed"])
def test_a_mac_that_a_dead_run_stopped_is_started_once_a_host_is_scrubbed(aws, site, macs, fate):
    die_before("ModifyInstancePlacement", aws, site, "host_maintenance", hosts=macs[0], state="drained", **RESTART)
    if fate == "released":
        lifecycle.release(aws.hosts[macs[1]])
    else:
        lifecycle.prepare(aws, aws.hosts[macs[1]], 3600)
    once_the_lease_is_free(aws, lambda: (setattr(aws, "scrub_seconds", 0), aws.settle()))

    site.restore(macs[0], policy=ANY_HOST, **SOON)

    assert (where(aws), intents(aws)) == ([("ci", macs[0], "running")], [])


def test_a_mac_whose_instance_is_still_shutting_down_is_waited_for_too(aws, site):
    aws.state_seconds = 3600
    host = aws.add_host(instance_type="mac2.metal").id
    aws.add_instance("old", host, "mac2.metal", state="shutting-down")
    once_the_lease_is_free(aws, lambda: (setattr(aws, "state_seconds", 0), aws.settle()))

    site.provision(mac(aws, "new"), policy=ANY_HOST, **SOON)

    assert where(aws) == [("new", host, "running")]


@pytest.mark.parametrize("count", [1, 3])
def test_a_new_host_is_waited_for_without_the_lease_also_when_its_slots_are_to_be_learned(aws, site, count):
    once_the_lease_is_free(aws, aws.faults.hold_host().release)

    result = site.provision(entry("web", HALF, count=count), host_offers=[offer()], **SOON)

    assert ({step["state"] for step in result["steps"]}, len(where(aws))) == ({"done"}, count)


def test_a_run_whose_awaited_host_is_taken_meanwhile_plans_again(aws, site):
    gate = aws.faults.hold_host()
    [host] = pool(site)["host_ids"]
    once_the_lease_is_free(aws, lambda: (gate.release(), site.provision(entry("quick", WHOLE))))

    result = site.provision(entry("web", WHOLE), host_offers=[offer()], **SOON)

    [added] = aws.hosts.keys() - {host}
    assert (where(aws), result["placements"]) == (
        [("quick", host, "running"), ("web", added, "running")],
        {"web": added},
    )
