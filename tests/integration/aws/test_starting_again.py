"""Nothing is stopped that cannot be started."""

import threading

import pytest
from integration.aws.shared import ANY_HOST, billed, ec2_writes, entry, intents, offer, pool, scaling, where
from integration.aws.test_iam import documented

from support.modules import blockers

RESTART = {"allow": "restart", "policy": ANY_HOST}


@pytest.fixture
def source(aws):
    return aws.add_host(instance_family="m5").id


@pytest.fixture
def target(aws):
    return aws.add_host(instance_family="m5").id


@pytest.fixture
def five(aws, source):
    return [aws.add_instance(name, source, "m5.large") for name in ("a", "b", "c", "d", "web")]


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("action", ["StartInstances", "StopInstances", "CreateTags"])
def test_a_drain_that_lacks_a_permission_buys_and_stops_nothing(aws, site, source, five, action, check):
    aws.allowed_actions = documented() - {f"ec2:{action}"}

    result = site.drain(source, **RESTART, host_offers=[offer()], check=check, fails="missing_privileges")

    assert (f"not authorized to perform: ec2:{action}" in result["msg"], aws.writes) == (True, [])


def test_a_denial_on_one_instance_is_found_and_named(aws, site, source, target, five):
    aws.denied.add(("ec2:StartInstances", five[3].id))

    assert f"instance/{five[3].id}" in site.drain(source, **RESTART, fails="missing_privileges")["msg"]
    assert aws.writes == []


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("action", ["StartInstances", "ModifyInstanceAttribute"])
def test_a_resize_that_lacks_a_permission_stops_nothing(aws, site, five, action, check):
    aws.allowed_actions = documented() - {f"ec2:{action}"}

    assert action in site.call("vm_autoscale", **scaling(), check=check, fails="missing_privileges")["msg"]
    assert aws.writes == []


def test_nothing_is_shut_down_that_the_restore_could_not_start(aws, site, source, five):
    aws.allowed_actions = documented() - {"ec2:StartInstances"}

    site.drain(source, policy={"vm_overrides": [{"name": "*", "allow": "shutdown"}]}, fails="missing_privileges")

    assert aws.writes == []


@pytest.mark.parametrize("action", ["StartInstances", "DeleteTags"])
def test_a_restore_that_lacks_a_permission_stops_nothing(aws, site, source, target, five, action):
    site.drain(source, **RESTART)
    aws.allowed_actions = documented() - {f"ec2:{action}"}

    site.restore(source, policy=ANY_HOST, fails="missing_privileges")

    assert {one.stops for one in five} == {1}


def test_a_deletion_that_one_instance_refuses_deletes_none(aws, site):
    pool(site)
    site.provision(entry("a"), entry("b"))
    aws.denied.add(("ec2:TerminateInstances", aws.instance("b").id))

    site.delete("a", "b", fails="missing_privileges")

    assert len(where(aws)) == 2


def test_without_a_grant_on_the_key_one_instance_is_stopped_and_no_other_even_by_a_rerun(
    aws, site, source, target, five
):
    key = aws.add_key(granted=False)
    for one in five:
        aws.add_volume(one, key)

    for _ in range(2):
        message = site.drain(source, **RESTART, fails="task_failed")["msg"]
        assert all(text in message for text in ("Client error on launch", "kms:CreateGrant", "It is STOPPED"))
        assert sorted(one.stops for one in five) == [0, 0, 0, 0, 1]
    key.granted = True
    site.drain(source, **RESTART)
    assert ({one[1:] for one in where(aws)}, intents(aws)) == ({(target, "running")}, [])


def test_a_restart_proves_only_the_keys_that_it_used(aws, site, source, target, five):
    good, bad = aws.add_key(), aws.add_key(granted=False)
    for one, key in zip(five, (good, bad, bad, bad, good), strict=True):
        aws.add_volume(one, key)

    site.drain(source, **RESTART, fails="task_failed")

    assert [one[0] for one in where(aws) if one[2] != "running"] == ["b"]


def test_after_the_first_restart_the_others_run_side_by_side(aws, site, source, target, five):
    together = threading.Barrier(4, timeout=30)
    aws.faults.call("StopInstances", together.wait, skip=1, times=4)

    site.drain(source, **RESTART)

    calls = [action for action in ec2_writes(aws) if action.endswith("Instances")]
    assert (calls[:2], together.broken) == (["StopInstances", "StartInstances"], False)


def test_no_instance_is_stopped_while_one_that_did_not_start_goes_back(aws, site, source, target, five):
    going_back, c_is_over = threading.Event(), threading.Event()
    aws.faults.fail_start("b", host=target)

    def hold_the_way_back():
        if five[1].host == target:
            going_back.set()
            c_is_over.wait(30)

    def hold_c():
        if "berth:marks" not in five[2].tags:
            going_back.wait(30)

    aws.faults.call("ModifyInstancePlacement", hold_the_way_back, times=None)
    aws.faults.call("CreateTags", hold_c, times=None, when=lambda call: call["Resources"] == [five[2].id])
    aws.faults.call("DeleteTags|StopInstances", c_is_over.set, when=lambda call: five[2].id in str(call))

    message = site.drain(source, **RESTART, concurrency=2, fails="task_failed")["msg"]

    assert ([one.stops for one in five], "not stopped, since b did not start" in message) == ([1, 1, 0, 0, 0], True)


@pytest.mark.parametrize("state", ["Disabled", "PendingDeletion"])
def test_an_instance_whose_key_cannot_be_used_is_never_stopped(aws, site, source, target, five, state):
    aws.add_volume(five[4], aws.add_key(state))

    result = site.drain(source, allow="restart,shutdown", policy=ANY_HOST, fails="blocked")
    site.call("vm_autoscale", **scaling())

    assert (blockers(result), state in result["msg"], ec2_writes(aws)) == ({"web": "cannot_start"}, True, [])


def test_a_login_that_lacks_the_optional_reads_still_does_its_work(aws, site, source):
    optional = ("kms:DescribeKey", "ec2:DescribeAvailabilityZones", "ec2:DescribeSecurityGroups")
    aws.allowed_actions = documented() - set(optional)
    aws.add_volume(aws.add_instance("web", source, "m5.large"), aws.add_key())

    site.drain(source, **RESTART, host_offers=[offer()])
    site.provision(entry("new", aws={"security_groups": [aws.add_security_group("new")]}))

    assert [one[2] for one in where(aws)] == ["running"] * 2


def test_an_instance_with_no_room_for_a_mark_is_refused_before_a_host_is_bought(aws, site, source, five):
    five[4].tags.update({f"tag-{number}": "x" for number in range(49)})

    result = site.drain(source, **RESTART, host_offers=[offer()], fails="invalid_input")

    assert ("tags of web: with Berth's they would come to 51" in result["msg"], billed(aws)) == (True, [source])
