"""What all calls share: accounts, permissions, pages and the log."""

import pytest

from lab.aws import Aws, Call
from lab.aws.sites import busy_site


def test_each_account_is_its_own(aws, server, ec2):
    other = busy_site()

    assert aws.client("sts", server.url).get_caller_identity()["Account"] == aws.account != other.account
    assert ec2.describe_hosts(MaxResults=5)["Hosts"] == []
    assert aws.calls[-1] == Call("ec2", "DescribeHosts", {"MaxResults": 5}, 200, None)
    assert ([host.name for host in other.billed], aws.writes) == (["pool-1", "pool-2", "pool-3"], [])


def test_a_client_is_made_for_loopback_only():
    with pytest.raises(ValueError, match="the lab listens on"):
        Aws().client("ec2", "")


def test_another_region_is_refused(ec2, refusal):
    ec2.meta.events.register("before-call", lambda context, **_: context.update(signing={"region": "eu-west-1"}))

    assert refusal(ec2.describe_hosts) == "AuthFailure"


def test_permissions(aws, server, ec2, ssm, launch, refusal):
    host = aws.add_host()
    tags = [{"ResourceType": "instance", "Tags": [{"Key": "a", "Value": "b"}]}]
    aws.allowed_actions = {"ec2:Describe*", "ec2:RunInstances"}

    assert refusal(ec2.describe_hosts) is refusal(launch, host) is None
    assert refusal(aws.client("sts", server.url).get_caller_identity) is None
    assert refusal(ec2.release_hosts, HostIds=[host.id]) == "UnauthorizedOperation"
    assert refusal(launch, host, TagSpecifications=tags) == "UnauthorizedOperation"
    assert refusal(launch, host, IamInstanceProfile={"Name": "web"}) == "UnauthorizedOperation"
    assert refusal(ssm.get_parameter, Name="/a") == "AccessDeniedException"


def test_the_rules_for_max_results(aws, ec2, refusal):
    hosts = [aws.add_host() for _ in range(6)]

    assert len(ec2.describe_hosts(MaxResults=5)["Hosts"]) == 5
    assert "NextToken" not in ec2.describe_hosts()
    assert refusal(ec2.describe_hosts, MaxResults=4) == "InvalidParameterValue"
    assert refusal(ec2.describe_hosts, MaxResults=501) == "InvalidParameterValue"
    assert refusal(ec2.describe_hosts, MaxResults=5, HostIds=[hosts[0].id]) == "InvalidParameterCombination"
    assert refusal(ec2.describe_instances, NextToken="made-up") == "InvalidPaginationToken"


def test_paging_can_be_forced_on_every_listing(aws, ec2):
    for name in "abc":
        aws.add_instance(name, aws.add_host(), "m5.large")
        aws.add_image(name)
    aws.add_subnet("us-east-1a", "10.1.0.0/24")
    aws.page_size = 1

    for action, key, params, count in (
        ("describe_hosts", "Hosts", {}, 3),
        ("describe_instances", "Reservations", {}, 3),
        ("describe_instance_status", "InstanceStatuses", {}, 3),
        ("describe_instance_types", "InstanceTypes", {"InstanceTypes": ["m5.large", "c5.large"]}, 2),
        ("describe_tags", "Tags", {}, 3),
        ("describe_volumes", "Volumes", {}, 3),
        ("describe_images", "Images", {}, 4),
        ("describe_subnets", "Subnets", {}, 7),
        ("describe_security_groups", "SecurityGroups", {}, 2),
        ("describe_vpcs", "Vpcs", {}, 2),
        ("describe_network_interfaces", "NetworkInterfaces", {}, 3),
    ):
        assert [len(page[key]) for page in ec2.get_paginator(action).paginate(**params)] == [1] * count, action
