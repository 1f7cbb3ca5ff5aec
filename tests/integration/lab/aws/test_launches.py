"""RunInstances and DescribeInstances."""

from concurrent.futures import ThreadPoolExecutor

LICENSE = "arn:aws:license-manager:us-east-1:123456789012:license-configuration:lic-0123"


def test_a_launch_keeps_what_it_was_given(aws, described, launch):
    host, subnet = aws.add_host(), aws.add_subnet("us-east-1a", "10.1.0.0/24")
    instance = launch(
        host,
        SubnetId=subnet,
        UserData="#cloud-config\n",
        IamInstanceProfile={"Name": "web"},
        DisableApiTermination=True,
        LicenseSpecifications=[{"LicenseConfigurationArn": LICENSE}],
        BlockDeviceMappings=[{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 40}}],
        TagSpecifications=[{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": "web"}, {"Key": "bare"}]}],
    )

    seen = described(instance)
    assert {"HostId": host.id, "Tenancy": "host", "Affinity": "host"}.items() <= seen["Placement"].items()
    assert (seen["State"]["Name"], seen["Licenses"]) == ("pending", [{"LicenseConfigurationArn": LICENSE}])
    assert seen["IamInstanceProfile"]["Arn"].endswith("/web")
    assert not seen.keys() & {"PublicIpAddress", "StateReason"}
    aws.settle()
    assert (aws.instance("web"), instance.state, instance.termination_protected) == (instance, "running", True)
    assert (instance.subnet, instance.root_gib, instance.licenses) == (subnet, 40, [LICENSE])
    assert (instance.user_data, instance.private_ip[:7]) == ("#cloud-config\n", "10.1.0.")


def test_the_image_decides_the_root_disk(aws, ec2, described, launch):
    host = aws.add_host("us-east-1b")
    [image] = ec2.describe_images(Owners=["self"], Filters=[{"Name": "name", "Values": ["debian-*"]}])["Images"]
    misnamed = launch(host, BlockDeviceMappings=[{"DeviceName": "/dev/sda1", "Ebs": {"VolumeSize": 40}}])
    local = launch(host, ImageId=aws.add_image("old", root="instance-store"))

    assert (image["RootDeviceName"], image["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"]) == ("/dev/xvda", 8)
    assert (misnamed.root_gib, misnamed.subnet) == (8, aws.subnets["us-east-1b"])
    assert (described(local)["RootDeviceType"], local.root_gib) == ("instance-store", None)


def test_further_subnets_share_a_second_vpc(aws, ec2, launch):
    aws.add_subnet("us-east-1b", "10.1.0.0/24", tags={"tier": "app"})
    public = aws.add_subnet("us-east-1a", "192.168.0.0/24", tags={"tier": "app"}, public=True)

    subnets = ec2.describe_subnets(Filters=[{"Name": "tag:tier", "Values": ["app"]}])["Subnets"]
    [vpc] = ec2.describe_vpcs(VpcIds=list({subnet["VpcId"] for subnet in subnets}))["Vpcs"]
    assert (len(subnets), vpc["IsDefault"]) == (2, False)
    assert launch(aws.add_host(), SubnetId=public).public_ip


def test_bad_launches_are_refused(aws, ec2, launch, refusal):
    host = aws.add_host()
    group = ec2.create_security_group(GroupName="web", Description="web")["GroupId"]
    elsewhere = aws.add_subnet("us-east-1a", "10.1.0.0/24")
    small = [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 4}}]
    for target, params, code in (
        ("h-0123456789abcdef0", {}, "InvalidHostId.NotFound"),
        (aws.add_host(state="released"), {}, "InvalidHostState"),
        (aws.add_host(slots={"m5.large": 0}), {}, "InsufficientCapacityOnHost"),
        (host, {"instance_type": "m5.xlarge"}, "UnsupportedInstanceTypeOnHost"),
        (host, {"instance_type": "m5.huge"}, "InvalidParameterValue"),
        (host, {"SubnetId": aws.subnets["us-east-1b"]}, "ZonesMismatched"),
        (host, {"SubnetId": "subnet-01234567"}, "InvalidSubnetID.NotFound"),
        (host, {"Placement": {"HostId": host.id, "Affinity": "host"}}, "InvalidParameterCombination"),
        (host, {"ImageId": "ami-01234567"}, "InvalidAMIID.NotFound"),
        (host, {"KeyName": "nobody"}, "InvalidKeyPair.NotFound"),
        (host, {"SecurityGroupIds": ["sg-01234567"]}, "InvalidGroup.NotFound"),
        (host, {"SecurityGroupIds": [group], "SubnetId": elsewhere}, "InvalidParameter"),
        (host, {"BlockDeviceMappings": small}, "InvalidBlockDeviceMapping"),
        (host, {"UserData": "x" * 16385}, "InvalidParameterValue"),
        (host, {"LicenseSpecifications": [{"LicenseConfigurationArn": "mine"}]}, "InvalidParameterValue"),
        (host, {"DryRun": True}, "DryRunOperation"),
    ):
        assert refusal(launch, target, **params) == code
    assert aws.instances == []
    assert refusal(launch, host, SecurityGroupIds=[group], UserData="x" * 16384) is None


def test_an_untargeted_launch_needs_auto_placement(aws, launch, refusal):
    aws.add_host()
    assert refusal(launch, None, Placement={"Tenancy": "host"}) == "InsufficientHostCapacity"
    host = aws.add_host("us-east-1c", auto_placement="on")
    assert launch(None, Placement={"Tenancy": "host"}).host == host.id


def test_a_token_launches_once_in_each_zone_and_is_spent_for_good(aws, ec2, launch, refusal):
    host, neighbour, far = aws.add_host(), aws.add_host(), aws.add_host("us-east-1b")

    def again(target):
        return launch(target, ClientToken="t", SubnetId=aws.subnets[target.zone])

    instance = again(host)
    aws.settle()
    assert again(host) is instance
    assert ec2.run_instances(**aws.calls[0].params)["Instances"][0]["State"]["Name"] == "running"
    assert refusal(again, neighbour) == "IdempotentParameterMismatch"
    assert again(far) is not instance
    ec2.terminate_instances(InstanceIds=[instance.id])
    aws.settle()
    assert refusal(again, host) == "IdempotentInstanceTerminated"


def test_racing_launches_cannot_overfill_a_host(aws, launch, refusal):
    host = aws.add_host(slots={"m5.large": 3})
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda _: refusal(launch, host), range(8)))

    assert (outcomes.count(None), len(aws.instances)) == (3, 3)


def test_filters(aws, ec2, launch, refusal):
    host = aws.add_host()
    stopped = aws.add_instance("down", host, "m5.large", state="stopped")
    shared = aws.add_instance("shared", None, "t3.micro")
    new = launch(host, ClientToken="t")

    for name, value, expected in (
        ("host-id", host.id, [stopped, new]),
        ("tenancy", "default", [shared]),
        ("affinity", "host", [stopped, new]),
        ("client-token", "t", [new]),
        ("tag:Name", "d*", [stopped]),
        ("instance-state-name", "running", [shared]),
    ):
        found = ec2.describe_instances(Filters=[{"Name": name, "Values": [value]}])["Reservations"]
        assert [each["Instances"][0]["InstanceId"] for each in found] == [instance.id for instance in expected]
    assert refusal(ec2.describe_instances, Filters=[{"Name": "colour", "Values": ["x"]}]) == "InvalidParameterValue"
    assert [each["InstanceId"] for each in ec2.describe_instance_status()["InstanceStatuses"]] == [shared.id]
