"""site_check."""

import pytest

from support.modules import findings


def test_it_tells_what_berth_sees_and_only_reads(maas, site):
    maas.add_vm("legacy", "lxd-host-1")

    result = site.call("site_check")

    assert findings(result, "version") == [("ok", "MAAS 3.7")]
    assert findings(result, "templates") == [("ok", "ubuntu/jammy, ubuntu/noble")]
    assert findings(result, "hosts") == [("ok", "3 of 3 hosts can take VMs, in 3 zones")]
    assert ("warning", "legacy can only be powered off or rebuilt") in findings(result, "vms")
    assert {request.method for request in maas.requests} == {"GET"}


def test_what_maas_does_not_have_or_tell_is_said(maas, site):
    maas.images, maas.version_text = set(), "None"

    result = site.call("site_check")

    assert [findings(result, topic)[0][0] for topic in ("templates", "version")] == ["warning", "unknown"]


def test_a_key_that_is_not_an_administrators_fails(maas, site):
    result = site.call("site_check", api_token=maas.add_user("dev"), fails="missing_privileges")

    assert [(one["topic"], one["state"]) for one in result["checks"]] == [("privileges", "failed")]


@pytest.mark.parametrize("fields", [{}, {"disks": []}], ids=["local disk", "no disk"])
def test_a_busy_machine_puts_its_host_no_more_at_risk_than_a_deployed_one(maas, site, fields):
    legacy = maas.add_vm("legacy", "lxd-host-1", **fields)
    deployed = findings(site.call("site_check"), "failover")
    legacy.status = "Deploying"

    assert findings(site.call("site_check"), "failover") == deployed != []
