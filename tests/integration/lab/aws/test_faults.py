"""Trouble that a test can order."""

import pytest


def test_errors_go_to_the_chosen_calls(aws, ec2, allocate, refusal):
    aws.faults.error("Allocate", "NeverMatches")
    aws.faults.error("Allocate.*", "Unavailable", 503, skip=1, when=lambda params: params["Quantity"] == 2)
    aws.faults.throttle("DescribeHosts", 1)

    assert [refusal(allocate, Quantity=count) for count in (2, 1, 2, 2)] == [None, None, "Unavailable", None]
    assert refusal(ec2.describe_hosts) == "RequestLimitExceeded"
    assert [call.status for call in aws.calls] == [200, 200, 503, 200, 503]
    assert (len(aws.hosts), len(aws.writes)) == (5, 4)


def test_a_reply_can_be_lost_after_the_effect(aws, allocate, refusal):
    from botocore.exceptions import ConnectionClosedError

    aws.faults.drop("AllocateHosts", after_effect=True)
    aws.faults.error("AllocateHosts", "InternalError", 500, after_effect=True)

    with pytest.raises(ConnectionClosedError):
        allocate()
    assert refusal(allocate) == "InternalError"
    assert (len(aws.billed), aws.calls[0].status) == (2, 0)


def test_a_hook_runs_first_and_may_call_the_lab(aws, ec2, allocate):
    aws.faults.call("DescribeHosts", allocate)

    assert len(ec2.describe_hosts()["Hosts"]) == 1


def test_stale_reads(aws, ec2, allocate, described, launch, refusal, rows):
    aws.faults.stale_reads(2)
    host = allocate()

    assert (ec2.describe_hosts()["Hosts"], refusal(described, host)) == ([], "InvalidHostID.NotFound")
    instance = launch(host)
    assert ec2.describe_instances()["Reservations"] == []
    assert [refusal(described, instance) for _ in range(2)] == ["InvalidInstanceID.NotFound", None]
    assert [rows(host)["m5.large"] for _ in range(3)] == [48, 48, 47]


def test_no_capacity_is_a_server_error(aws, allocate, refusal):
    aws.faults.no_capacity("us-east-1a", "m5")

    assert (refusal(allocate), aws.calls[-1].status) == ("InsufficientHostCapacity", 500)
    assert refusal(allocate, AvailabilityZone="us-east-1b") is refusal(allocate, InstanceType="m5d.large") is None
    aws.faults.clear()
    assert refusal(allocate) is None


def test_a_held_host_stays_pending(aws, allocate, described):
    gate = aws.faults.hold_host()
    held, other = allocate(), allocate()
    aws.settle()

    assert (gate.reached.is_set(), held.state, other.state) == (True, "pending", "available")
    gate.release()
    assert described(held)["State"] == "available"


def test_a_start_can_fail_at_once_or_late(aws, ec2, described, refusal, rows):
    host = aws.add_host()
    instance = aws.add_instance("web", host, "m5.large", state="stopped")
    aws.faults.fail_start(name="other")
    aws.faults.fail_start(name="web")
    aws.faults.fail_start(host=host, late=True)

    assert refusal(ec2.start_instances, InstanceIds=[instance.id]) == "InsufficientCapacityOnHost"
    ec2.start_instances(InstanceIds=[instance.id])
    assert instance.state == "pending"
    aws.settle()
    assert (instance.state, described(instance)["StateReason"]["Code"]) == ("stopped", "Server.InternalError")
    assert (instance.stops, rows(host)) == (0, {"m5.large": 48})


def test_a_launch_can_fail_late(aws, described, launch):
    aws.faults.fail_launch()
    instance = launch(aws.add_host())

    assert instance.state == "pending"
    aws.settle()
    assert (instance.state, described(instance)["StateReason"]["Code"]) == ("terminated", "Server.InternalError")
