"""Stopping, moving, starting and terminating."""

import time

import pytest


def test_a_move_is_stop_modify_start(aws, ec2, described, refusal, rows):
    source, target = aws.add_host(), aws.add_host()
    instance = aws.add_instance("web", source, "m5.large")
    ids, move = {"InstanceIds": [instance.id]}, {"InstanceId": instance.id, "HostId": target.id}

    assert refusal(ec2.modify_instance_placement, **move) == "IncorrectInstanceState"
    assert ec2.stop_instances(**ids)["StoppingInstances"][0]["CurrentState"]["Name"] == "stopping"
    assert refusal(ec2.modify_instance_placement, **move) == "IncorrectInstanceState"
    assert (refusal(ec2.start_instances, **ids), rows(source)) == ("IncorrectInstanceState", {"m5.large": 47})
    aws.settle()
    assert (described(instance)["Placement"]["HostId"], described(source)["Instances"]) == (source.id, [])
    assert ec2.modify_instance_placement(**move)["Return"] is True
    assert rows(target) == {"m5.large": 48}
    ec2.start_instances(**ids)
    assert (instance.state, refusal(ec2.stop_instances, **ids)) == ("pending", "IncorrectInstanceState")
    aws.settle()
    assert (instance.state, instance.host, instance.stops, rows(target)) == ("running", target.id, 1, {"m5.large": 47})


def test_a_placement_is_checked_for_all_but_room(aws, ec2, refusal):
    instance = aws.add_instance("web", aws.add_host(), "m5.large", state="stopped")
    for host, code in (
        (aws.add_host("us-east-1b"), "ZonesMismatched"),
        (aws.add_host(instance_family="c5"), "UnsupportedInstanceTypeOnHost"),
        (aws.add_host(state="released"), "InvalidHostState"),
        (aws.add_host(slots={"m5.large": 0}), None),
    ):
        assert refusal(ec2.modify_instance_placement, InstanceId=instance.id, HostId=host.id) == code
    assert refusal(ec2.start_instances, InstanceIds=[instance.id]) == "InsufficientCapacityOnHost"


def test_a_release_strands_a_pinned_instance_but_not_a_free_one(aws, ec2, refusal, release):
    host, spare = aws.add_host(), aws.add_host(auto_placement="on")
    pinned, free = (aws.add_instance(each, host, "m5.large", "stopped", affinity=each) for each in ("host", "default"))
    release(host)

    assert refusal(ec2.start_instances, InstanceIds=[pinned.id]) == "InvalidHostState"
    ec2.start_instances(InstanceIds=[free.id])
    assert (pinned.host, free.host) == (host.id, spare.id)


def test_a_failed_host_goes_with_its_last_instance(aws, ec2, refusal):
    host = aws.add_host(state="permanent-failure")
    first, last = (aws.add_instance(name, host, "m5.large") for name in "ab")

    for instance, state in ((first, "permanent-failure"), (last, "released-permanent-failure")):
        ec2.stop_instances(InstanceIds=[instance.id])
        aws.settle()
        assert (host.state, refusal(ec2.start_instances, InstanceIds=[instance.id])) == (state, "InvalidHostState")


def test_what_cannot_be_stopped_or_terminated(aws, ec2, refusal):
    host = aws.add_host()
    for options, codes in (
        ({"stop_protected": True}, ["OperationNotPermitted", "OperationNotPermitted"]),
        ({"termination_protected": True}, [None, "OperationNotPermitted"]),
        ({"root": "instance-store"}, ["UnsupportedOperation", None]),
    ):
        instance = aws.add_instance("web", host, "m5.large", **options)
        attribute = ec2.describe_instance_attribute(InstanceId=instance.id, Attribute="disableApiStop")
        assert attribute["DisableApiStop"]["Value"] is ("stop_protected" in options)
        assert [refusal(call, InstanceIds=[instance.id]) for call in (ec2.stop_instances, ec2.terminate_instances)] == (
            codes
        )


def test_only_an_elastic_ip_survives_a_stop(aws, ec2, described):
    host = aws.add_host()
    borrowed = aws.add_instance("borrowed", host, "m5.large", public_ip=True)
    elastic = aws.add_instance("elastic", host, "m5.large", public_ip=True, elastic_ip=True)
    before = (borrowed.public_ip, elastic.public_ip)

    owners = [described(each)["NetworkInterfaces"][0]["Association"]["IpOwnerId"] for each in (borrowed, elastic)]
    for call in (ec2.stop_instances, ec2.start_instances):
        call(InstanceIds=[borrowed.id, elastic.id])
        aws.settle()

    assert owners == ["amazon", aws.account]
    assert borrowed.public_ip not in {None, before[0]}
    assert elastic.public_ip == before[1]


def test_a_terminate_overtakes_a_launch_and_leaves_a_bare_record(aws, ec2, described, launch, rows):
    host = aws.add_host()
    instance = launch(host)

    for expected in ("shutting-down", "terminated"):
        [change] = ec2.terminate_instances(InstanceIds=[instance.id])["TerminatingInstances"]
        assert change["CurrentState"]["Name"] == described(instance)["State"]["Name"] == expected
        aws.settle()
    assert not described(instance).keys() & {"SubnetId", "PrivateIpAddress"}
    assert (aws.instances, rows(host), ec2.describe_volumes()["Volumes"]) == ([], {"m5.large": 48}, [])


def test_states_also_change_with_the_clock(aws, launch):
    aws.state_seconds = 0.01
    instance = launch(aws.add_host())

    deadline = time.monotonic() + 10
    while instance.state == "pending" and time.monotonic() < deadline:
        time.sleep(0.005)
    assert instance.state == "running"


def test_the_type_changes_only_while_stopped_and_the_host_has_its_say_at_the_start(aws, ec2, described, refusal):
    web = aws.add_instance("web", aws.add_host(), "m5.large")

    def retype(name):
        return refusal(ec2.modify_instance_attribute, InstanceId=web.id, InstanceType={"Value": name})

    assert retype("m5.xlarge") == "IncorrectInstanceState"
    ec2.stop_instances(InstanceIds=[web.id])
    aws.settle()
    assert (retype("m5.huge"), retype("m5.xlarge")) == ("InvalidInstanceAttributeValue", None)
    assert described(web)["InstanceType"] == "m5.xlarge"
    assert refusal(ec2.start_instances, InstanceIds=[web.id]) == "UnsupportedInstanceTypeOnHost"
    web.record.hibernation_options = {"Configured": True}
    assert retype("m5.large") == "UnsupportedOperation"


def test_a_dry_run_checks_permissions_changes_nothing_and_spares_a_fault(aws, ec2, refusal):
    web = aws.add_instance("web", aws.add_host(), "m5.large")
    aws.faults.error("StopInstances", "Blocked")
    aws.denied.add(("ec2:StartInstances", web.id))

    assert refusal(ec2.stop_instances, InstanceIds=[web.id], DryRun=True) == "DryRunOperation"
    assert refusal(ec2.start_instances, InstanceIds=[web.id], DryRun=True) == "UnauthorizedOperation"
    assert (web.state, aws.writes, refusal(ec2.stop_instances, InstanceIds=[web.id])) == ("running", [], "Blocked")


@pytest.mark.parametrize(
    ("key", "code"),
    [({"granted": False}, "Client.InternalError"), ({"state": "Disabled"}, "Client.InvalidKMSKey.InvalidState")],
)
def test_a_start_that_cannot_use_a_key_is_accepted_and_falls_back(aws, ec2, key, code):
    web = aws.add_instance("web", aws.add_host(), "m5.large", state="stopped")
    aws.add_volume(web, aws.add_key(**key))

    assert ec2.start_instances(InstanceIds=[web.id])["StartingInstances"][0]["CurrentState"]["Name"] == "pending"
    aws.settle()
    [listed] = ec2.describe_instances()["Reservations"][0]["Instances"]
    assert (listed["State"]["Name"], listed["StateReason"]["Code"]) == ("stopped", code)


@pytest.mark.parametrize(("affinity", "kept"), [("host", True), ("default", False)])
def test_a_stop_drops_the_host_id_of_an_instance_without_host_affinity(aws, ec2, affinity, kept):
    web = aws.add_instance("web", aws.add_host(), "m5.large", affinity=affinity)

    ec2.stop_instances(InstanceIds=[web.id])
    aws.settle()

    assert ("HostId" in ec2.describe_instances()["Reservations"][0]["Instances"][0]["Placement"]) == kept
