"""Runs that die after each of their writes, or lose each write's reply."""

from itertools import count

import pytest
from integration.aws.shared import ANY_HOST, A, billed, die_after, entry, intents, lose_reply, offer, where

from lab.aws import Server
from lab.aws.sites import empty_site
from support.modules import Site

pytestmark = pytest.mark.sweep

PROVISIONING = {
    "scale-up": {"vms": [entry("web")], "host_offers": [offer()]},
    "own host": {"vms": [entry("web", own_host=True)]},
}
each_mishap = pytest.mark.parametrize("mishap", [die_after, lose_reply])


@pytest.fixture
def fresh():
    """Makes a new account behind the same endpoint."""
    with Server(empty_site()) as server:

        def account():
            server.aws = empty_site(state_seconds=0)
            return server.aws, Site({"provider": "aws", **server.aws.connection(server.url)})

        yield account


def with_a_guest(fresh):
    aws, site = fresh()
    home = aws.add_host().id
    aws.add_instance("web", home, "m5.large")
    return aws, site, home


def draining(home):
    return {"hosts": home, "state": "drained", "allow": "restart", "host_offers": [offer()], "policy": ANY_HOST}


@each_mishap
def test_a_pool_ends_with_exactly_its_hosts(fresh, mishap):
    options = {"name": "pool", "count": 2, "zone": A, "instance_family": "m5"}
    for writes in count():
        aws, site = fresh()
        if not mishap(writes, aws, site, "dedicated_host", **options):
            break
        result = site.call("dedicated_host", **options)

        assert (len(aws.hosts), result["host_ids"], intents(aws)) == (2, billed(aws), [])
    assert writes >= 8


@each_mishap
def test_a_pool_ends_released(fresh, mishap):
    for writes in count():
        aws, site = fresh()
        site.call("dedicated_host", name="pool", count=2, zone=A, instance_family="m5")
        if not mishap(writes, aws, site, "dedicated_host", name="pool", state="absent"):
            break
        site.call("dedicated_host", name="pool", state="absent")

        assert billed(aws) == []
    assert writes >= 4


@each_mishap
@pytest.mark.parametrize("way", PROVISIONING)
def test_provisioning_ends_with_one_host_and_one_instance(fresh, way, mishap):
    for writes in count():
        aws, site = fresh()
        if not mishap(writes, aws, site, "vm", **PROVISIONING[way]):
            break
        site.call("vm", **PROVISIONING[way])

        [host] = aws.hosts
        assert (where(aws), len(aws.all_instances), intents(aws)) == ([("web", host, "running")], 1, [])
    assert writes >= 8


@pytest.mark.parametrize("way", PROVISIONING)
def test_provisioning_that_dies_is_undone_by_deprovisioning(fresh, way):
    for writes in count():
        aws, site = fresh()
        if not die_after(writes, aws, site, "vm", **PROVISIONING[way]):
            break
        site.delete("web")

        assert (billed(aws), where(aws), intents(aws)) == ([], [], [])
    assert writes >= 8


@each_mishap
def test_deprovisioning_ends_with_nothing(fresh, mishap):
    for writes in count():
        aws, site = fresh()
        site.call("vm", **PROVISIONING["scale-up"])
        if not mishap(writes, aws, site, "vm", vms=["web"], state="absent"):
            break
        site.delete("web")

        assert (billed(aws), where(aws), intents(aws)) == ([], [], [])
    assert writes >= 4


@each_mishap
def test_a_drain_ends_with_one_more_host_and_the_instance_running_on_it(fresh, mishap):
    for writes in count():
        aws, site, home = with_a_guest(fresh)
        if not mishap(writes, aws, site, "host_maintenance", **draining(home)):
            break
        site.call("host_maintenance", **draining(home))

        [added] = aws.hosts.keys() - {home}
        assert (where(aws), aws.instance("web").stops, intents(aws)) == ([("web", added, "running")], 1, [])
    assert writes >= 12


def test_a_drain_that_dies_is_undone_by_a_restore(fresh):
    for writes in count():
        aws, site, home = with_a_guest(fresh)
        if not die_after(writes, aws, site, "host_maintenance", **draining(home)):
            break
        site.restore(home, policy=ANY_HOST)

        assert (where(aws), billed(aws), intents(aws)) == ([("web", home, "running")], [home], [])
    assert writes >= 12


@each_mishap
def test_a_restore_ends_with_the_instance_home_and_the_added_host_released(fresh, mishap):
    for writes in count():
        aws, site, home = with_a_guest(fresh)
        site.call("host_maintenance", **draining(home))
        if not mishap(writes, aws, site, "host_maintenance", hosts=home, state="in_service", policy=ANY_HOST):
            break
        site.restore(home, policy=ANY_HOST)

        assert (where(aws), billed(aws), intents(aws)) == ([("web", home, "running")], [home], [])
        assert (aws.instance("web").tags, aws.hosts[home].tags) == ({"Name": "web"}, {})
    assert writes >= 10
