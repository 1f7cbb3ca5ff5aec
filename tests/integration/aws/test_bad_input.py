"""Input that is refused before anything is written, and messages that keep secrets."""

import pytest
from integration.aws.shared import A, entry, offer, pool

from support.modules import call


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"instance_type": "m5.huge"}, "has no instance type 'm5.huge'"),
        ({"cpu": 2, "memory": "4GiB"}, "instance_type"),
        ({"image": "nothing"}, "there is no AMI 'nothing'"),
        ({"image": "ami-0123456789abcdef0"}, "there is no AMI"),
        ({"disk": 2}, "a disk can only grow"),
        ({"storage": "fast"}, "`aws.volume_type`"),
        ({"network": "nowhere"}, "no subnet or VPC is named 'nowhere'"),
        ({"addresses": ["192.0.2.1/24"]}, "is in none of the VM's subnets"),
        ({"user_data": "x" * 17000}, "16 KiB"),
        ({"tags": {"aws:x": "1"}}, "reserved"),
        ({"tags": {"berth:marks": "1"}}, "reserved"),
        ({"tags": {"long": "x" * 257}}, "too long"),
        ({"tags": {f"key{number}": "x" * 200 for number in range(30)}}, "with Berth's marks they come to"),
        ({"own_host": {"tags": {"aws:x": "1"}}}, "own_host.tags"),
        ({"aws": {"subnet": "x"}}, "did you mean 'subnets'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_entry_buys_no_host(aws, site, keys, message):
    result = site.provision({**entry("web"), **keys}, host_offers=[offer()], fails="invalid_input")

    assert (message in result["msg"], aws.writes) == (True, []), result["msg"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"name": "big", "cpu": 64, "memory": "1TiB"}, "give `instance_type` or `instance_family`"),
        ({"name": "m5", "instance_family": "m5", "zones": [A]}, "max: missing"),
        (offer(tags={"aws:x": "1"}), "reserved"),
    ],
)
def test_a_bad_offer_buys_no_host(aws, site, bad, message):
    result = site.provision(entry("web"), host_offers=[bad], fails="invalid_input")

    assert (message in result["msg"], aws.writes) == (True, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give it or `host_ids`"),
        ({"name": "p", "host_ids": ["h-1"]}, "and not both"),
        ({"name": "p"}, "zone: missing"),
        ({"name": "p", "count": -1}, "count"),
        ({"host_ids": ["h-1"], "count": 1}, "count: goes with `name`"),
        ({"host_ids": ["h-1"]}, "no host is named 'h-1'"),
        ({"name": "p", "zone": A, "instance_type": "m5"}, "a type, such as m5.large"),
        ({"name": "p", "zone": A, "instance_type": "m5.large", "instance_family": "m5"}, "give one"),
        ({"name": "p", "zone": A, "instance_family": "m5", "tags": {"berth:host": "x"}}, "reserved"),
    ],
)
def test_bad_options_of_dedicated_host(aws, site, options, message):
    result = site.call("dedicated_host", **options, fails="invalid_input")

    assert (message in result["msg"], aws.writes) == (True, [])


def test_a_zone_that_does_not_exist_is_named_in_the_refusal(aws, site):
    assert "has no zone 'us-east-1z'" in pool(site, zone="us-east-1z", fails="invalid_input")["msg"]


def test_a_missing_region_and_a_profile_that_does_not_exist_are_bad_input(site):
    url = site.connection["endpoint_url"]

    assert "region: missing" in site.call("fleet_info", region=None, fails="invalid_input")["msg"]
    assert "nobody" in call("fleet_info", provider="aws", endpoint_url=url, profile="nobody")["msg"]


def test_an_endpoint_that_never_answers_is_unreachable(aws, site):
    aws.faults.drop(".*", times=None)

    assert "sts:GetCallerIdentity" in site.call("fleet_info", fails="unreachable")["msg"]


def test_a_refused_signature_does_not_show_the_session_token(aws, site):
    text = "It does not match.\n\nThe Canonical String for this request should have been\nx-amz-security-token:hush"
    aws.faults.error("GetCallerIdentity", "SignatureDoesNotMatch", 403, text)

    result = site.call("fleet_info", session_token="hush", fails="login_failed")

    assert result["msg"] == "sts:GetCallerIdentity: SignatureDoesNotMatch: It does not match."
