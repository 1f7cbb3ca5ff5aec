"""Draining by shutdown, and the restore that follows."""

import pytest
from integration.maas.helpers import (
    CORDON_TAGS,
    HOST_1,
    HOST_2,
    HOST_3,
    add_made,
    add_member,
    entry,
    records,
    sent,
    states,
)

from support.modules import blockers


def test_each_vm_is_a_blocker_that_names_the_ways_that_would_help(maas, site):
    add_made(maas, "web", HOST_1)
    maas.add_vm("legacy", HOST_1)

    result = site.drain(HOST_1, fails="blocked")

    assert blockers(result) == {"legacy": "needs_rebuild", "web": "needs_rebuild"}
    assert [(line.count("[replace]"), line.count("[shutdown]")) for line in result["msg"].splitlines()] == [
        (0, 1),
        (1, 1),
    ]
    assert maas.writes == []


def test_a_restore_starts_what_the_drain_stopped_and_nothing_else(maas, site):
    add_made(maas, "web", HOST_1)
    maas.add_vm("legacy", HOST_1)
    maas.add_vm("idle", HOST_1, power="off")
    maas.add_vm("spare", HOST_1, status="Ready", power="off")
    maas.add_vm("elsewhere", HOST_2)
    before, stored = states(maas), records(maas)

    assert site.drain(HOST_1, allow="shutdown")["hosts"][0]["state"] == "drained"
    assert [vm.hostname for vm in maas.vms if vm.power == "on"] == ["elsewhere"]
    assert not site.drain(HOST_1, allow="shutdown")["changed"]
    site.restore(HOST_1)

    assert (states(maas), records(maas), len(sent(maas, "power_on"))) == (before, stored, 2)
    assert not site.restore(HOST_1)["changed"]


def test_the_error_that_a_reboot_leaves_on_record_does_not_fail_the_restore(maas, site):
    web = add_made(maas, "web", HOST_1)
    site.drain(HOST_1, allow="shutdown")
    web.power, web.live_power = "error", "off"
    gate = maas.faults.hold_stage("power")
    maas.faults.call("POST", "op=power_on", lambda: maas.faults.call("GET", "^machines/", gate.release, skip=2))

    site.restore(HOST_1)

    assert web.power == "on"


@pytest.mark.parametrize(("status", "owner"), [("Ready", None), ("Allocated", "admin"), ("Failed commissioning", None)])
def test_a_vm_that_was_released_meanwhile_is_not_started(maas, site, status, owner):
    legacy = maas.add_vm("legacy", HOST_1)
    site.drain(HOST_1, allow="shutdown")
    legacy.status, legacy.owner = status, owner

    assert site.restore(HOST_1)["warnings"] == [f"legacy is {status} in MAAS, so it was not started"]
    assert (sent(maas, "power_on"), records(maas)) == ([], [])


@pytest.mark.parametrize(
    ("fields", "reason"), [({"locked": True}, "protected"), ({"status": "Deploying"}, "busy")], ids=["locked", "busy"]
)
def test_a_vm_that_can_be_neither_stopped_nor_replaced(maas, site, fields, reason):
    maas.add_vm("legacy", HOST_1, **fields)

    for allow in ("shutdown", "replace"):
        assert blockers(site.drain(HOST_1, allow=allow, vms=[entry("legacy")], fails="blocked")) == {"legacy": reason}


def test_a_control_plane_keeps_its_majority_across_drains(maas, site):
    for number, host in enumerate((HOST_1, HOST_2, HOST_3), 1):
        add_member(maas, f"cp-{number}", host)
    site.drain(HOST_1, allow="shutdown")

    assert blockers(site.drain(HOST_2, allow="shutdown", fails="blocked")) == {"cp-2": "quorum"}
    assert site.drain(HOST_2, allow="shutdown,lose_quorum")["complete"]


def test_a_member_whose_power_is_not_known_is_not_counted_on(maas, site):
    for number, host in enumerate((HOST_1, HOST_2, HOST_3), 1):
        add_member(maas, f"cp-{number}", host, power="unknown" if number == 3 else "on")

    assert blockers(site.drain(HOST_1, allow="shutdown", fails="blocked")) == {"cp-1": "quorum"}


def test_max_unavailable_counts_hosts_that_the_job_does_not_name(maas, site):
    maas.hosts[HOST_3].node.power = "off"

    assert blockers(site.drain(HOST_1, policy={"max_unavailable": 1}, fails="blocked")) == {HOST_1: "max_unavailable"}


def test_a_host_that_is_still_off_is_not_restored(maas, site):
    add_made(maas, "web", HOST_1)
    site.drain(HOST_1, allow="shutdown")
    maas.hosts[HOST_1].node.power = "off"

    assert blockers(site.restore(HOST_1, fails="blocked")) == {HOST_1: "host_offline"}


@pytest.mark.parametrize("node", ["controller", None])
def test_a_host_on_a_controller_or_on_no_machine_can_be_drained(maas, site, node):
    host = maas.add_host("odd host & co", node=node)
    legacy = maas.add_vm("legacy", host.name)

    assert site.drain(host.name, allow="shutdown")["hosts"][0]["state"] == "drained"
    assert (legacy.power, host.node and host.node.tags) == ("off", node and CORDON_TAGS)
    site.restore(host.name)
    assert (legacy.power, records(maas)) == ("on", [])


def test_a_vm_that_arrives_during_the_drain_fails_it(maas, site):
    add_made(maas, "web", HOST_1)
    maas.faults.call("POST", "op=power_off", lambda: maas.add_vm("late", HOST_1))

    assert f"late on {HOST_1}" in site.drain(HOST_1, allow="shutdown", fails="not_drained")["msg"]
