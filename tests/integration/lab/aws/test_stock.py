"""Unextended moto accepts what the lab refuses. A failure here means that moto has caught up."""

import pytest


@pytest.fixture
def stock():
    return True


def test_tokens_are_ignored(aws, allocate, launch):
    host = allocate(ClientToken="t")

    assert allocate(ClientToken="t") is not host
    assert launch(host, ClientToken="t") is not launch(host, ClientToken="t")
    assert (len(aws.billed), len(aws.instances), len(aws.writes)) == (2, 2, 4)


def test_hosts_have_no_capacity_and_refuse_nothing(aws, described, launch, release):
    host = aws.add_host(instance_type="mac1.metal")
    instance = launch(host, "c5.large")

    assert not described(host).keys() & {"AvailableCapacity", "Instances"}
    assert (instance.host, instance.tenancy, instance.state) == (host.id, "default", "running")
    assert (release(host), aws.billed) == ({}, [])


def test_an_instance_cannot_be_moved_or_found_by_host(aws, ec2, refusal):
    host = aws.add_host()
    instance = aws.add_instance("web", host, "m5.large", state="stopped")

    assert refusal(ec2.modify_instance_placement, InstanceId=instance.id, HostId=host.id) == "500"
    assert refusal(ec2.describe_instances, Filters=[{"Name": "host-id", "Values": [host.id]}]) == "500"


def test_parameters_follow_few_rules(aws, server, ssm, refusal):
    def put(name, value="v"):
        return refusal(ssm.put_parameter, Name=name, Value=value, Type="String")

    assert put("a b/c") is put("/big", "x" * 5000) is put("/nested", "{{a}}") is put("/a/lock") is None
    assert put("/a/lock") == aws.calls[-1].error == "ParameterAlreadyExists"
    assert len(ssm.get_parameters_by_path(Path="/a")["Parameters"]) == 1
    ssm.delete_parameter(Name="/a/lock")
    assert put("/a/lock") is None
    assert aws.client("sts", server.url).get_caller_identity()["Account"] == aws.account
