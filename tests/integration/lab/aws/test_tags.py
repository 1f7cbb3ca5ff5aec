"""Tags and their limits."""


def test_limits(aws, ec2, refusal):
    host = aws.add_host(tags={"aws:own": "free"} | {f"k{number}": "" for number in range(49)})

    def tag(key, value="", resource=host.id):
        return refusal(ec2.create_tags, Resources=[resource], Tags=[{"Key": key, "Value": value}])

    assert tag("k" * 129) == tag("k", "v" * 257) == tag("AWS:mine") == tag("") == "InvalidParameterValue"
    assert (tag("k" * 128, "v" * 256), tag("k0", "changed"), tag("more")) == (None, None, "TagLimitExceeded")
    assert tag("k", resource="h-0123456789abcdef0") == "InvalidHostID.NotFound"
    assert tag("k", resource="i-0123456789abcdef0") == "InvalidInstanceID.NotFound"


def test_deleting_by_key_by_value_and_wholesale(aws, ec2):
    host = aws.add_host(tags={"a": "1", "b": "2", "c": "3", "d": "4", "aws:own": "5"})
    tags = [{"Key": "a"}, {"Key": "b", "Value": "2"}, {"Key": "c", "Value": "other"}, {"Key": "d", "Value": ""}]

    ec2.delete_tags(Resources=[host.id], Tags=tags)
    assert list(host.tags) == ["c", "d", "aws:own"]
    ec2.delete_tags(Resources=[host.id])
    assert list(host.tags) == ["aws:own"]


def test_host_tags_are_listed_by_resource_type(aws, ec2):
    host = aws.add_host(tags={"Name": "pool-1"})
    aws.add_instance("web", host, "m5.large")

    assert ec2.describe_tags(Filters=[{"Name": "resource-type", "Values": ["dedicated-host"]}])["Tags"] == [
        {"ResourceId": host.id, "ResourceType": "dedicated-host", "Key": "Name", "Value": "pool-1"}
    ]
