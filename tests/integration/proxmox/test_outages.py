"""Nodes, the quorum and the API itself going away in mid-run."""

import pytest
from integration.proxmox.jobs import bury, intents

from lab.proxmox.sites import empty_site
from lab.serving import Reply
from support.modules import blockers, entry


@pytest.fixture
def version():
    return 9


@pytest.fixture
def vm(cluster):
    return cluster.add_vm(100, "vm", "pve1")


def urls(*sites):
    return [site.connection["api_url"] for site in sites]


def lose_in_mid_migration(cluster, node):
    gate = cluster.faults.hold_task("qmigrate")

    def lose():
        assert gate.reached.wait(30)
        cluster.set_online(node, False)
        gate.release()

    cluster.faults.call("GET", "/tasks/.*/status", lose)


def test_a_target_that_is_lost_in_mid_migration_leaves_the_vm_running_and_unmarked(cluster, site, vm):
    lose_in_mid_migration(cluster, "pve2")

    assert "it is on pve1" in site.drain("pve1", fails="task_failed")["msg"]
    assert (vm.node, vm.running, vm.tags, intents(cluster)) == ("pve1", True, set(), [])


def test_a_source_that_is_lost_in_mid_migration_keeps_its_intent_for_the_rerun(cluster, site, vm):
    lose_in_mid_migration(cluster, "pve1")

    message = site.drain("pve1", wait_timeout=2, fails="unreachable")["msg"]
    assert "ends on pve1 is not known" in message
    assert "Steps done: 1, failed: 1" in message
    assert len(intents(cluster)) == 1

    cluster.set_online("pve1", True)
    site.drain("pve1")
    assert (vm.node, intents(cluster)) == ("pve2", [])


def test_a_quorum_that_is_lost_for_a_moment_is_waited_for(cluster, site, vm):
    cluster.faults.reply("POST", "/migrate", text="cluster not ready - no quorum?", times=3)

    site.drain("pve1")

    assert vm.node == "pve2"


def test_a_quorum_that_stays_lost_stops_the_run_and_a_rerun_finishes(cluster, site, vm):
    def switch_others(online):
        for node in ("pve2", "pve3"):
            cluster.set_online(node, online)

    cluster.faults.call("POST", "/migrate", lambda: switch_others(False))
    assert "run it again" in site.drain("pve1", api_timeout=2, fails="no_quorum")["msg"]
    switch_others(True)
    bury(cluster)

    site.drain("pve1")
    assert (vm.node, vm.running, intents(cluster)) == ("pve2", True, [])


@pytest.mark.parametrize("path", ["/pools", "/clone", "/status/start"])
def test_another_node_takes_over_when_the_api_node_goes_down(serve, path):
    cluster = empty_site(nodes=5)
    first, second = serve(cluster, node="pve5"), serve(cluster, node="pve4")
    cluster.faults.call("POST", path, lambda: cluster.set_online("pve5", False))

    first.provision(entry("web", only_hosts="pve2"), api_url=urls(first, second), api_timeout=2)

    assert (cluster.guest("web").running, len(cluster.guests), intents(cluster)) == (True, 2, [])


def test_the_only_api_node_is_waited_for_while_it_reboots(cluster, serve, vm):
    site = serve(cluster, node="pve3")
    cluster.faults.call("GET", "/tasks/.*/status", lambda: cluster.reboot("pve3", down_for=1.5))

    site.drain("pve1")

    assert (vm.node, len(cluster.migrations)) == ("pve2", 1)


@pytest.mark.parametrize("when", ["from the start", "in mid-run"])
def test_a_node_that_answers_without_quorum_is_passed_over(cluster, serve, vm, when):
    first, second = serve(cluster, node="pve3"), serve(cluster, node="pve2")
    if when == "from the start":
        cluster.faults.isolate("pve3")
    else:
        cluster.faults.call("PUT", "/config", lambda: cluster.faults.isolate("pve3"))

    first.drain("pve1", api_url=urls(first, second))

    assert (vm.node, intents(cluster)) == ("pve2", [])
    first.restore("pve1", api_timeout=1, fails="blocked")


def test_retry_after_is_waited_for_only_within_the_timeout(cluster, site):
    cluster.faults.throttle("GET", "/version", seconds=1)
    site.call("fleet_info")
    cluster.faults.throttle("GET", "/version", seconds=3600)

    assert "429" in site.call("fleet_info", fails="unreachable")["msg"]


def test_an_empty_listing_is_not_taken_for_an_empty_host(cluster, site, vm):
    cluster.faults.spoil("GET", "/cluster/resources", Reply(200, "OK", b'{"data": []}'), times=None)

    site.drain("pve1", api_timeout=1, fails="unreachable")

    assert cluster.writes == []


def test_a_ticket_that_expires_before_each_write_is_renewed(cluster, site, vm):
    cluster.faults.call("PUT", "/config", cluster.expire_tickets)
    cluster.faults.call("POST", "/migrate", cluster.expire_tickets)
    cluster.faults.call("GET", "/tasks/.*/status", cluster.expire_tickets)

    site.drain("pve1", api_token=None, api_user=cluster.user, api_password=cluster.password)

    assert (vm.node, len(cluster.migrations)) == ("pve2", 1)


def test_a_template_does_not_block_draining_again_a_host_that_has_long_been_down(cluster, site, vm):
    site.drain("pve1")
    cluster.set_online("pve1", False, long_ago=True)

    assert not site.drain("pve1")["changed"]
    site.drain("pve1", reason="still waiting for parts")
    assert site.drain("pve1")["complete"]
    assert "is on pve1, which is offline" in site.provision(entry("web"), fails="unreachable")["msg"]


def test_a_vm_that_came_after_the_drain_still_does(cluster, site):
    site.drain("pve1")
    cluster.add_vm(100, "late", "pve1")
    cluster.set_online("pve1", False, long_ago=True)

    assert blockers(site.drain("pve1", fails="blocked")) == {"guest-100": "host_offline"}
