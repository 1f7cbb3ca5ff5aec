"""Allocating, listing, changing and releasing hosts."""

from datetime import timedelta

UNKNOWN = "h-0123456789abcdef0"
OTHER = "999999999999"


def test_a_host_is_allocated_with_its_tags_and_aws_defaults(aws, allocate, described):
    tags = [{"Key": "Name", "Value": "a & <b>"}]
    host = allocate(TagSpecifications=[{"ResourceType": "dedicated-host", "Tags": tags}], HostMaintenance="off")

    seen = described(host)
    assert (seen["State"], seen["Tags"], seen["OwnerId"], seen["Instances"]) == ("available", tags, aws.account, [])
    assert {seen[name] for name in ("AutoPlacement", "HostRecovery", "HostMaintenance")} == {"off"}
    assert seen["HostProperties"] == {
        "Sockets": 2,
        "Cores": 48,
        "TotalVCpus": 96,
        "InstanceType": "m5.large",
        "InstanceFamily": "m5",
    }
    assert aws.billed == [host]
    assert allocate(AvailabilityZone=None, AvailabilityZoneId=seen["AvailabilityZoneId"]).zone == "us-east-1a"


def test_bad_allocations_are_refused(aws, allocate, refusal):
    wrong_tags = [{"ResourceType": "instance", "Tags": [{"Key": "a", "Value": "b"}]}]
    for params, code in (
        ({"InstanceFamily": "m5"}, "InvalidParameterCombination"),
        ({"InstanceType": None}, "MissingParameter"),
        ({"InstanceType": "m5.huge"}, "UnsupportedHostConfiguration"),
        ({"AvailabilityZone": "eu-west-1a"}, "InvalidParameterValue"),
        ({"Quantity": 0}, "InvalidParameterValue"),
        ({"AutoPlacement": "yes"}, "InvalidParameterValue"),
        ({"ClientToken": "x" * 65}, "InvalidParameterValue"),
        ({"TagSpecifications": wrong_tags}, "InvalidParameterValue"),
    ):
        assert refusal(allocate, **params) == code
    assert aws.hosts == {}


def test_a_token_buys_one_host_in_each_zone(allocate, refusal, release):
    host = allocate(ClientToken="t")

    assert allocate(ClientToken="t") is host
    assert refusal(allocate, ClientToken="t", InstanceType="c5.large") == "IdempotentParameterMismatch"
    assert allocate(ClientToken="t", AvailabilityZone="us-east-1b") is not host
    assert allocate() is not allocate()
    release(host)
    assert allocate(ClientToken="t").state == "released"


def test_quotas_count_a_family_and_for_a_while_its_released_hosts(aws, allocate, refusal, release):
    aws.quotas["m5"], aws.quota_release_seconds = 1, 3600
    host = allocate()

    assert refusal(allocate, InstanceType=None, InstanceFamily="m5") == "HostLimitExceeded"
    assert refusal(allocate, InstanceType="c5.large") is None
    release(host)
    assert refusal(allocate) == "HostLimitExceeded"
    aws.quota_release_seconds = 0
    assert refusal(allocate) is None


def test_a_pending_host_shows_no_capacity_and_takes_no_launch(aws, allocate, described, launch, refusal):
    aws.host_pending_seconds = 3600
    host = allocate()

    assert "AvailableCapacity" not in described(host)
    assert refusal(launch, host) == "InvalidHostState"
    aws.settle()
    assert refusal(launch, host) is None


def test_filters(aws, ec2, allocate, refusal):
    first = aws.add_host("us-east-1b", instance_family="c5", tags={"pool": "blue*"}, auto_placement="on")
    second = allocate(ClientToken="t")

    for name, value, expected in (
        ("tag-key", "pool", [first]),
        ("tag:pool", "b*", [first]),
        ("tag:pool", r"b\*", []),
        ("tag:pool", r"blue\*", [first]),
        ("client-token", "t", [second]),
        ("auto-placement", "on", [first]),
        ("availability-zone", "us-east-1?", [first, second]),
        ("instance-type", "m5.large", [second]),
        ("state", "released", []),
    ):
        found = ec2.describe_hosts(Filters=[{"Name": name, "Values": [value]}])["Hosts"]
        assert [host["HostId"] for host in found] == [host.id for host in expected]
    assert refusal(ec2.describe_hosts, Filters=[{"Name": "colour", "Values": ["x"]}]) == "InvalidParameterValue"
    assert refusal(ec2.describe_hosts, HostIds=[UNKNOWN]) == "InvalidHostID.NotFound"
    assert refusal(ec2.describe_hosts, HostIds=["pool-1"]) == "InvalidHostID.Malformed"


def test_a_release_fails_host_by_host_inside_a_successful_reply(aws, ec2, described, release):
    busy, idle = aws.add_host(), aws.add_host()
    aws.add_instance("up", busy, "m5.large")
    aws.add_instance("down", idle, "m5.large", state="stopped")

    reply = ec2.release_hosts(HostIds=[busy.id, idle.id, UNKNOWN])

    assert reply["Successful"] == [idle.id]
    assert {item["ResourceId"]: item["Error"]["Code"] for item in reply["Unsuccessful"]} == {
        busy.id: "Client.InvalidHost.Occupied",
        UNKNOWN: "Client.InvalidHostID.NotFound",
    }
    assert (described(idle)["State"], "ReleaseTime" in described(idle), aws.billed) == ("released", True, [busy])
    assert release(idle)["Code"] == "Client.InvalidHostID.NotFound"


def test_modifying_hosts(aws, ec2):
    busy, idle = aws.add_host(), aws.add_host()
    aws.add_instance("up", busy, "m5.large")

    def failures(*hosts, **params):
        reply = ec2.modify_hosts(HostIds=[host.id for host in hosts], **params)
        return [item["Error"]["Code"] for item in reply["Unsuccessful"]]

    assert failures(busy, AutoPlacement="on", HostMaintenance="off") == []
    assert (busy.auto_placement, busy.host_maintenance) == ("on", "off")
    assert failures(idle, InstanceType="m5.metal") == ["Client.InvalidHostConfiguration"]
    assert failures(idle, InstanceFamily="c5") == ["Client.InvalidHostConfiguration"]
    assert failures(busy, idle, InstanceFamily="m5") == ["Client.InvalidHost.Occupied"]
    assert (idle.instance_type, idle.instance_family, idle.state) == (None, "m5", "pending")


def test_a_mac_holds_one_instance_is_scrubbed_and_stays_a_day(aws, ec2, launch, refusal, release):
    aws.state_seconds = 0
    young, old = (aws.add_host(instance_type="mac2.metal", age_hours=hours) for hours in (23, 25))
    macos = aws.add_image("macos", architecture="arm64_mac")
    assert refusal(launch, old, "mac2.metal") == "InvalidParameterValue"
    instance = launch(old, "mac2.metal", ImageId=macos)

    error = release(young)
    assert error["Code"] == "Client.HostMinAllocationPeriodUnexpired"
    assert f"after {young.allocated_at + timedelta(hours=24):%Y-%m-%dT%H:%M:%S}" in error["Message"]
    assert refusal(launch, old, "mac2.metal", ImageId=macos) == "InsufficientCapacityOnHost"
    assert [mac["HostId"] for mac in ec2.describe_mac_hosts()["MacHosts"]] == [young.id, old.id]
    ec2.stop_instances(InstanceIds=[instance.id])
    assert (old.state, release(old)["Code"]) == ("pending", "Client.InvalidHostState")
    assert refusal(ec2.start_instances, InstanceIds=[instance.id]) == "InvalidHostState"
    aws.settle()
    assert (old.state, release(old)) == ("available", {})


def test_the_owner_sees_a_guest_on_its_host_and_nowhere_else(aws, ec2, described, refusal, rows):
    host = aws.add_host()
    guest = aws.add_instance("theirs", host, "m5.large", owner=OTHER)

    assert described(host)["Instances"] == [{"InstanceId": guest.id, "InstanceType": "m5.large", "OwnerId": OTHER}]
    assert rows(host) == {"m5.large": 47}
    assert ec2.describe_instances()["Reservations"] == ec2.describe_tags()["Tags"] == []
    assert refusal(ec2.stop_instances, InstanceIds=[guest.id]) == "InvalidInstanceID.NotFound"


def test_a_consumer_sees_only_its_own_instances_and_cannot_release(aws, described, launch, release, rows):
    host = aws.add_host(owner=OTHER, license_group=True)
    aws.add_instance("theirs", host, "m5.large", owner=OTHER)
    ours = launch(host)

    seen = described(host)
    assert [instance["InstanceId"] for instance in seen["Instances"]] == [ours.id]
    assert (seen["OwnerId"], seen["MemberOfServiceLinkedResourceGroup"]) == (OTHER, True)
    assert (rows(host), release(host)["Code"], aws.billed) == ({"m5.large": 46}, "Client.InvalidHostID.NotFound", [])


def test_recovery_moves_running_instances_to_a_twin(aws, rows):
    old = aws.add_host(tags={"Name": "pool-1"})
    up, down = (aws.add_instance(state, old, "m5.large", state=state) for state in ("running", "stopped"))
    with_disks = aws.add_host(instance_type="m5d.large")
    stuck = aws.add_instance("stuck", with_disks, "m5d.large")

    new = aws.recover(old)
    aws.recover(with_disks)

    assert (old.state, new.tags, rows(new)) == ("permanent-failure", old.tags, {"m5.large": 47})
    assert (up.host, down.host, stuck.host) == (new.id, old.id, with_disks.id)
