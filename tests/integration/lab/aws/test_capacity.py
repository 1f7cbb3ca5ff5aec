"""The room on a host."""

import pytest

from lab.aws.hardware import TYPES, vcpus_of


def test_the_tables_agree_with_describe_instance_types(ec2):
    listed = ec2.describe_instance_types(InstanceTypes=list(TYPES))["InstanceTypes"]

    assert {each["InstanceType"]: each["VCpuInfo"]["DefaultVCpus"] for each in listed} == {
        name: vcpus_of(name) for name in TYPES
    }


def test_single_size_hosts(aws, rows):
    for name, most in {"m5.4xlarge": 6, "c5.large": 36, "r5.8xlarge": 2, "t3.nano": 192, "mac1.metal": 1}.items():
        assert rows(aws.add_host(instance_type=name)) == {name: most}


def test_the_rows_of_a_mixed_host_are_alternatives_with_caps_of_their_own(aws, described, launch, refusal, rows):
    host = aws.add_host(instance_family="r5")
    launch(host, "r5.8xlarge", MaxCount=3)

    assert described(host)["AvailableCapacity"]["AvailableVCpus"] == 32
    assert rows(host) == {"r5.large": 16, "r5.xlarge": 8, "r5.2xlarge": 4, "r5.4xlarge": 2}
    assert refusal(launch, host, "r5.8xlarge") == "InsufficientCapacityOnHost"
    launch(host, "r5.4xlarge", MinCount=2, MaxCount=2)
    assert rows(host) == {"r5.large": 0, "r5.xlarge": 0}


def test_t3_is_oversubscribed_and_takes_standard_credits_only(aws, launch, refusal, rows):
    host = aws.add_host(instance_family="t3")
    launch(host, "t3.2xlarge")

    assert (rows(host)["t3.medium"], rows(host)["t3.large"], rows(host)["t3.2xlarge"]) == (184, 92, 23)
    unlimited = {"CpuCredits": "unlimited"}
    assert refusal(launch, host, "t3.large", CreditSpecification=unlimited) == "InvalidParameterCombination"


def test_rows_can_be_set_directly(aws, launch, refusal, rows):
    host = aws.add_host(instance_family="c5", slots={"c5.large": 4, "c5.xlarge": 2, "c5.2xlarge": 0})
    launch(host, "c5.large")

    assert rows(host) == {"c5.large": 3, "c5.xlarge": 1, "c5.2xlarge": 0}
    assert refusal(launch, host, "c5.4xlarge") == "InsufficientCapacityOnHost"
    with pytest.raises(ValueError, match="no room"):
        aws.add_instance("big", host, "c5.2xlarge")


def test_a_slot_can_stay_taken_after_its_instance_is_gone(aws, ec2, launch, refusal, release):
    aws.state_seconds, aws.slot_release_seconds = 0, 3600
    host = aws.add_host(instance_type="m5.24xlarge")
    ec2.terminate_instances(InstanceIds=[launch(host, "m5.24xlarge").id])

    assert aws.instances == []
    assert refusal(launch, host, "m5.24xlarge") == "InsufficientCapacityOnHost"
    assert release(host)["Code"] == "Client.InvalidHost.Occupied"
    aws.settle()
    assert refusal(launch, host, "m5.24xlarge") is None
