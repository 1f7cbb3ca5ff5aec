"""Draining by stop, change of placement and start."""

import pytest
from integration.aws.shared import (
    ANY_HOST,
    WHOLE,
    B,
    actions,
    billed,
    die_before,
    ec2_writes,
    entry,
    intents,
    offer,
    where,
)

from support.modules import blockers, moves

RESTART = {"allow": "restart", "policy": ANY_HOST}


@pytest.fixture
def kind():
    return "m5.large"


@pytest.fixture
def source(aws, kind):
    return aws.add_host(instance_type=kind).id


@pytest.fixture
def target(aws, kind):
    return aws.add_host(instance_type=kind).id


@pytest.fixture
def web(aws, source, kind):
    return aws.add_instance("web", source, kind)


def test_a_move_needs_consent_and_is_stop_place_start_and_a_restore_undoes_it(aws, site, source, target, web):
    assert blockers(site.drain(source, policy=ANY_HOST, fails="blocked")) == {"web": "needs_restart"}
    result = site.drain(source, **RESTART)

    assert (result["hosts"][0]["state"], where(aws)) == ("drained", [("web", target, "running")])
    assert ec2_writes(aws)[2:] == ["StopInstances", "ModifyInstancePlacement", "StartInstances"]
    assert site.drain(source, **RESTART)["changed"] is False
    site.restore(source, policy=ANY_HOST)
    assert (where(aws), web.tags) == ([("web", source, "running")], {"Name": "web"})


def test_an_instance_stays_in_its_zone(aws, site, source, web):
    aws.add_host(B)

    assert blockers(site.drain(source, **RESTART, host_offers=[offer(zones=[B])], fails="blocked")) == {"web": "zone"}
    assert ec2_writes(aws) == []


def test_a_stopped_instance_is_moved_without_consent_and_stays_stopped(aws, site, source, target):
    aws.add_instance("asleep", source, "m5.large", state="stopped", stop_protected=True)

    assert moves(site.drain(source, policy=ANY_HOST)) == {"asleep": (target, "offline")}
    assert where(aws) == [("asleep", target, "stopped")]


def test_a_stopped_instance_is_freed_from_a_host_that_has_been_released(aws, site, source, target):
    aws.add_instance("asleep", source, "m5.large", state="stopped")
    aws.hosts[source].state, aws.hosts[source].unseen = "released", 10**6

    site.drain(source, policy=ANY_HOST, wait_timeout=5)

    assert where(aws) == [("asleep", target, "stopped")]


def test_shutdown_stops_what_has_nowhere_to_go_and_a_restore_starts_it(aws, site, source, web):
    site.drain(source, policy={"vm_overrides": [{"name": "web", "allow": ["restart", "shutdown"]}]})
    assert where(aws) == [("web", source, "stopped")]
    site.restore(source)
    assert where(aws) == [("web", source, "running")]


def test_control_plane_members_restart_one_at_a_time(aws, site, source, target):
    members = [aws.add_instance(f"cp-{number}", source, "m5.large") for number in (1, 2, 3)]
    site.call("cp_tag", cluster="prod", vms=[one.id for one in members])
    up = []
    aws.faults.call("StopInstances", lambda: up.append(sum(one.state == "running" for one in members)), times=None)

    site.drain(source, **RESTART)

    assert up == [3, 3, 3]


@pytest.mark.parametrize(
    ("hazard", "reason"),
    [
        ({"root": "instance-store"}, "instance_store"),
        ({"tags": {"aws:autoscaling:groupName": "web"}}, "auto_scaling"),
        ({"stop_protected": True}, "protected"),
        ({"owner": "999999999999"}, "other_account"),
    ],
)
def test_an_instance_that_must_not_be_stopped_blocks_the_drain(aws, site, source, target, web, hazard, reason):
    aws.add_instance("odd", source, "m5.large", **hazard)

    result = site.drain(source, allow="restart,shutdown,erase_local_disks", policy=ANY_HOST, fails="blocked")

    assert (list(blockers(result).values()), aws.writes) == ([reason], [])


@pytest.mark.parametrize("kind", ["m5d.large"])
def test_wiping_instance_storage_needs_both_consents(aws, site, source, target, web):
    for allow in ("restart", "erase_local_disks", "restart,shutdown"):
        site.drain(source, allow=allow, policy=ANY_HOST, fails="blocked")
    assert web.stops == 0
    site.drain(source, allow="restart,erase_local_disks", policy=ANY_HOST)
    assert where(aws) == [("web", target, "running")]


def test_a_public_address_that_will_change_is_a_warning_and_an_elastic_one_is_not(aws, site, source, target):
    address = aws.add_instance("borrowed", source, "m5.large", public_ip=True).public_ip
    aws.add_instance("elastic", source, "m5.large", elastic_ip=True)

    warnings = site.drain(source, **RESTART, check=True)["warnings"]

    assert warnings == [f"borrowed: its public address {address} changes, since it is no Elastic IP"]


def test_a_failed_host_is_drained_with_a_warning_and_nothing_is_shut_down_on_it(aws, site, source, target, web):
    aws.hosts[source].state = "permanent-failure"
    pinned = {**ANY_HOST, "vm_overrides": [{"name": "web", "move": "never"}]}

    assert "failed for good" in site.drain(source, allow="shutdown", policy=pinned, fails="blocked")["msg"]
    result = site.drain(source, **RESTART)
    assert ("cannot go back" in result["warnings"][0], result["hosts"][0]["state"]) == (True, "released")
    assert where(aws) == [("web", target, "running")]


@pytest.mark.parametrize("kind", ["mac2.metal"])
def test_a_mac_is_moved_with_a_warning_and_its_return_waits_for_the_scrubbing(aws, site, source, target, web):
    aws.scrub_seconds = 3600

    assert "is then scrubbed" in site.drain(source, **RESTART)["warnings"][0]
    aws.faults.call("DescribeHosts", aws.settle, skip=5)
    assert "await_host" in actions(site.restore(source, policy=ANY_HOST))
    assert where(aws) == [("web", source, "running")]


@pytest.mark.parametrize("failure", ["refused", "falls back", "no answer"])
def test_an_instance_that_does_not_start_goes_back(aws, site, source, target, web, failure):
    if failure == "no answer":
        aws.faults.error("StartInstances", "InternalError", 500, times=None, when=lambda _: web.host == target)
    else:
        aws.faults.fail_start(host=target, late=failure == "falls back")

    message = site.drain(source, **RESTART, fails="task_failed")["msg"]

    assert (f"did not start on {target}" in message, f"is running on {source} again" in message) == (True, True)
    assert (where(aws), web.tags, intents(aws)) == ([("web", source, "running")], {"Name": "web"}, [])


def test_failing_to_go_back_is_said_and_a_rerun_starts_the_instance(aws, site, source, target, web):
    aws.faults.fail_start(times=2)

    message = site.drain(source, **RESTART, fails="task_failed")["msg"]
    assert (f"going back to {source} failed too" in message, "It is STOPPED" in message) == (True, True)
    site.drain(source, **RESTART)
    assert (where(aws), intents(aws)) == ([("web", target, "running")], [])


def test_a_refused_placement_starts_the_instance_where_it_was_or_says_that_it_is_stopped(
    aws, site, source, target, web
):
    aws.faults.error("ModifyInstancePlacement", "InvalidHostState", times=None)

    site.drain(source, **RESTART, fails="api_error")
    assert (where(aws), intents(aws)) == ([("web", source, "running")], [])
    aws.faults.fail_start(times=None)
    assert "It is STOPPED" in site.drain(source, **RESTART, fails="task_failed")["msg"]


def test_a_move_that_breaks_off_says_that_the_instance_may_be_stopped(aws, site, source, target, web):
    aws.faults.drop("ModifyInstancePlacement", times=None)

    assert "may be STOPPED until this is run again" in site.drain(source, **RESTART, fails="unclear_reply")["msg"]


@pytest.mark.parametrize("kind", [WHOLE])
def test_an_instance_is_not_stopped_if_its_target_has_filled_up(aws, site, source, target, web):
    aws.faults.call("CreateTags", lambda: aws.add_instance("intruder", target, WHOLE))

    assert "so it was not stopped" in site.drain(source, **RESTART, fails="task_failed")["msg"]
    assert (web.stops, intents(aws)) == (0, [])


def test_an_instance_that_a_dead_run_stopped_is_started_even_if_its_target_is_gone(aws, site, source, target, web):
    die_before("ModifyInstancePlacement", aws, site, "host_maintenance", hosts=source, state="drained", **RESTART)
    aws.hosts[target].state = "released"

    site.restore(source, policy=ANY_HOST)

    assert (where(aws), intents(aws)) == ([("web", source, "running")], [])


def test_an_instance_that_a_dead_run_placed_goes_back_if_it_cannot_start(aws, site, source, target, web):
    die_before("StartInstances", aws, site, "host_maintenance", hosts=source, state="drained", **RESTART)
    aws.faults.fail_start(host=target, times=None)

    result = site.restore(source, policy=ANY_HOST)

    assert (where(aws), f"running on {source} again" in result["warnings"][0]) == ([("web", source, "running")], True)


def test_a_drain_that_falls_short_cordons_nothing_and_keeps_no_host(aws, site):
    source = aws.add_host(instance_family="m5").id
    for name in "ab":
        aws.add_instance(name, source, "m5.large")
    aws.quotas["m5"] = 2
    policy = {"vm_overrides": [{"name": "*", "anti_affinity": "all"}]}

    site.drain(source, allow="restart", policy=policy, host_offers=[offer()], fails="no_capacity")

    assert (billed(aws), set(ec2_writes(aws))) == ([source], {"AllocateHosts", "ReleaseHosts"})


def test_a_vm_with_its_own_host_gets_another_for_the_drain_and_keeps_one_afterwards(aws, site):
    home = site.provision(entry("db", own_host=True))["placements"]["db"]

    site.drain(home, allow="restart")
    assert (len(aws.billed), aws.instance("db").host != home) == (2, True)
    site.restore(home)
    assert (billed(aws), where(aws)) == ([home], [("db", home, "running")])


def test_deleting_a_drained_vm_releases_both_of_its_hosts(aws, site):
    home = site.provision(entry("db"), host_offers=[offer()])["placements"]["db"]
    site.drain(home, allow="restart", host_offers=[offer()])

    site.delete("db")

    assert (len(aws.hosts), billed(aws)) == (2, [])


def test_a_restore_that_dies_before_it_releases_the_host_that_its_vms_left_for_good_is_finished(aws, site):
    home = site.provision(entry("db"), host_offers=[offer()])["placements"]["db"]
    site.drain(home, allow="restart", host_offers=[offer()])
    die_before("ReleaseHosts", aws, site, "host_maintenance", hosts=home, state="in_service", return_vms=False)

    site.restore(home, return_vms=False)

    assert billed(aws) == [aws.instance("db").host]
