"""site_check."""

from integration.aws.test_iam import documented

from support.modules import findings


def test_the_documented_policy_passes_and_nothing_is_written(aws, site):
    aws.allowed_actions = documented()

    result = site.call("site_check")

    assert [state for state, _ in findings(result, "privileges")] == ["ok", "unknown"]
    assert findings(result, "networks")[0][1].startswith("subnets in us-east-1a, ")
    assert (aws.writes, [one for one in result["checks"] if one["state"] == "warning"]) == ([], [])


def test_each_read_that_is_denied_is_named(aws, site):
    aws.allowed_actions = documented() - {"ec2:DescribeImages", "ec2:DescribeVolumes"}

    assert findings(site.call("site_check"), "privileges")[0] == (
        "warning",
        "to provision, drain and resize, add ec2:DescribeVolumes, ec2:DescribeImages",
    )


def test_a_host_that_berth_may_not_use_is_named(aws, site):
    theirs = aws.add_host().id

    assert findings(site.call("site_check"), "hosts")[1] == (
        "warning",
        f"to let Berth use {theirs}, name each in policy.host_overrides",
    )
