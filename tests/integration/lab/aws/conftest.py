"""Fixtures for the AWS lab's own tests, which reach it through real boto3."""

import pytest

from lab.aws import Aws, Server


@pytest.fixture
def stock():
    return False


@pytest.fixture
def aws(stock):
    # States change only on settle(), so no test depends on the clock.
    return Aws(stock=stock, state_seconds=3600)


@pytest.fixture
def server(aws):
    with Server(aws) as server:
        yield server


@pytest.fixture
def ec2(aws, server):
    return aws.client("ec2", server.url)


@pytest.fixture
def ssm(aws, server):
    return aws.client("ssm", server.url)


@pytest.fixture
def refusal():
    """Makes a call and returns its error code, or None if it succeeds."""
    from botocore.exceptions import ClientError

    def code(call, *arguments, **params):
        try:
            call(*arguments, **params)
        except ClientError as error:
            return error.response["Error"]["Code"]
        return None

    return code


@pytest.fixture
def allocate(aws, ec2):
    def allocate(**params):
        params = {"AvailabilityZone": "us-east-1a", "InstanceType": "m5.large", "Quantity": 1} | params
        reply = ec2.allocate_hosts(**{name: value for name, value in params.items() if value is not None})
        return aws.hosts[reply["HostIds"][0]]

    return allocate


@pytest.fixture
def launch(aws, ec2):
    def launch(host, instance_type="m5.large", **params):
        placement = {"HostId": getattr(host, "id", host), "Tenancy": "host", "Affinity": "host"}
        defaults = {"ImageId": aws.image_id, "MinCount": 1, "MaxCount": 1, "Placement": placement}
        reply = ec2.run_instances(InstanceType=instance_type, **defaults | params)
        return aws.all_instances[reply["Instances"][0]["InstanceId"]]

    return launch


@pytest.fixture
def described(ec2):
    def described(resource):
        if resource.id.startswith("h-"):
            return ec2.describe_hosts(HostIds=[resource.id])["Hosts"][0]
        return ec2.describe_instances(InstanceIds=[resource.id])["Reservations"][0]["Instances"][0]

    return described


@pytest.fixture
def rows(described):
    def rows(host):
        listed = described(host)["AvailableCapacity"]["AvailableInstanceCapacity"]
        return {row["InstanceType"]: row["AvailableCapacity"] for row in listed}

    return rows


@pytest.fixture
def release(ec2):
    """Releases a host and returns the error inside the reply, or an empty one."""

    def release(host):
        failures = ec2.release_hosts(HostIds=[getattr(host, "id", host)]).get("Unsuccessful")
        return failures[0]["Error"] if failures else {}

    return release
