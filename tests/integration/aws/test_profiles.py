"""A profile that assumes a role."""

import pytest

from lab.aws.environment import ACCESS_KEY, SECRET_KEY
from support.modules import Site


@pytest.fixture
def as_role(aws, site, tmp_path, monkeypatch):
    """Without `endpoint_url`, STS would be asked at the closed loopback port of the sealed environment."""
    role = f"role_arn = arn:aws:iam::{aws.account}:role/ops"
    (tmp_path / "config").write_text(
        f"[profile base]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
        f"[profile ops]\n{role}\nsource_profile = base\n"
        f"[profile chained]\n{role}\nsource_profile = ops\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    return Site({key: site.connection[key] for key in ("provider", "region", "endpoint_url")})


@pytest.mark.parametrize(("profile", "roles"), [("ops", 1), ("chained", 2)])
def test_sts_is_asked_at_the_endpoint(aws, as_role, profile, roles):
    as_role.call("fleet_info", profile=profile)

    assert [one.action for one in aws.calls if one.service == "sts"] == ["AssumeRole"] * roles + ["GetCallerIdentity"]


def test_a_role_that_cannot_be_assumed_is_reported_with_the_cause(aws, as_role):
    aws.allowed_actions = {"ec2:*", "ssm:*"}

    assert "sts:AssumeRole" in as_role.call("fleet_info", profile="ops", fails="missing_privileges")["msg"]
