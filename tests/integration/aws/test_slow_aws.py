"""Reads that lag, throttling and paging."""

import pytest
from integration.aws.shared import (
    WHOLE,
    billed,
    die_before,
    entry,
    intents,
    offer,
    pool,
    scaling,
    sent,
    where,
)

WEB = {"vms": [entry("web")], "host_offers": [offer()]}


def every(nth, aws, order, action):
    calls = iter(range(10**6))
    aws.faults.call(action, lambda: next(calls) % nth == 1 and order(action), times=None)


TROUBLE = {
    "new things are missed": lambda aws: aws.faults.stale_reads(3),
    "every read is late": lambda aws: aws.faults.late_answers(".*", times=None),
    "every other read is late": lambda aws: every(2, aws, aws.faults.late_answers, "Describe.*"),
    "every third call is throttled": lambda aws: every(3, aws, aws.faults.throttle, ".*"),
    "pages hold one item": lambda aws: setattr(aws, "page_size", 1),
    "slots are freed late": lambda aws: setattr(aws, "slot_release_seconds", 0.15),
}


@pytest.mark.parametrize("trouble", TROUBLE)
def test_a_life_cycle_needs_no_rerun(aws, serve, trouble, clock):
    """Each run gets a server of its own, so that no answer is older than the run."""
    TROUBLE[trouble](aws)
    vms, options = entry("web", WHOLE, count=2), {"host_offers": [offer()], "concurrency": 1}

    placed = serve(aws).provision(vms, **options)["placements"]
    before = where(aws)
    assert (before, len(aws.hosts)) == ([(name, host, "running") for name, host in placed.items()], 2)
    assert serve(aws).drain(placed["web-1"], allow="restart", **options)["hosts"][0]["state"] == "drained"
    assert serve(aws).restore(placed["web-1"], concurrency=1)["complete"]
    assert (where(aws), len(aws.billed), len(aws.hosts)) == (before, 2, 3)
    idle = {"web-1": {"load": 30, "memory_used": "100GiB"}}
    assert serve(aws).call("vm_autoscale", **scaling(metrics=idle))["sizes"]["web-1"]["cpu"] == 48
    serve(aws).delete(vms)
    assert (where(aws), billed(aws), intents(aws), len(aws.all_instances)) == ([], [], [], 2)


@pytest.mark.parametrize("then", ["present", "absent"])
@pytest.mark.parametrize("action", ["AllocateHosts", "RunInstances"])
def test_what_a_dead_run_made_is_waited_for_if_it_is_not_listed_yet(aws, site, action, then, clock):
    die_before("DeleteParameter", aws, site, "vm", skip=int(action == "RunInstances"), **WEB)
    (aws.instances or aws.billed)[0].unseen = 5

    site.call("vm", **WEB, state=then)

    assert (len(sent(aws, action)), intents(aws)) == (1, [])
    assert (len(where(aws)), len(aws.billed)) == ((1, 1) if then == "present" else (0, 0))


def test_a_host_that_stays_unlisted_for_longer_is_ordered_again_under_its_token(aws, site):
    die_before("DeleteParameter", aws, site, "vm", **WEB)
    [host] = aws.billed
    host.unseen = 10**6
    [order] = intents(aws)

    assert order.removeprefix("/berth/") in site.call("vm", **WEB, wait_timeout=1, fails="timeout")["msg"]
    aws.faults.call("AllocateHosts", lambda: setattr(host, "unseen", 0))
    site.call("vm", **WEB)
    assert (list(aws.hosts), intents(aws)) == ([host.id], [])


def test_a_host_that_is_listed_before_its_tags_is_not_bought_again(aws, site):
    hidden = {}

    def hide():
        hidden.update(aws.billed[0].tags)
        aws.billed[0].tags.clear()
        aws.faults.call("DescribeHosts", lambda: aws.billed[0].tags.update(hidden), skip=3)

    aws.faults.call("AllocateHosts", lambda: aws.faults.call("DescribeHosts", hide))

    assert pool(site)["host_ids"] == list(aws.hosts)


def test_an_instance_that_only_its_host_lists_is_not_made_again(aws, site, clock):
    site.call("vm", **WEB)
    aws.instance("web").unseen = 4

    assert (site.call("vm", **WEB)["changed"], len(aws.instances)) == (False, 1)


def test_an_instance_that_the_terminating_call_does_not_know_yet_is_not_taken_for_gone(aws, site, clock):
    site.call("vm", **WEB)
    aws.faults.error("TerminateInstances", "InvalidInstanceID.NotFound")
    aws.faults.call("TerminateInstances", lambda: setattr(aws.instance("web"), "unseen", 2))

    site.delete("web")

    assert (where(aws), billed(aws)) == ([], [])


def test_throttling_that_never_ends_is_a_failure_that_leaves_nothing(aws, site):
    aws.faults.throttle("AllocateHosts", times=None)

    assert "RequestLimitExceeded" in site.call("vm", **WEB, fails="unreachable")["msg"]
    assert (aws.hosts, intents(aws)) == ({}, [])
