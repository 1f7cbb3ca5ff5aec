"""AWS does not refill a drained host."""

import pytest
from botocore.exceptions import ClientError
from integration.aws.shared import die_before, pool


@pytest.fixture
def host(aws):
    return aws.add_host(auto_placement="on")


def launch_anywhere(aws, site):
    wanted = {"ImageId": aws.image_id, "InstanceType": "m5.large", "MinCount": 1, "MaxCount": 1}
    aws.client("ec2", site.connection["endpoint_url"]).run_instances(**wanted, Placement={"Tenancy": "host"})


def test_auto_placement_is_off_until_the_last_cordon_is_lifted(aws, site, host):
    assert [site.drain(host.id)["changed"] for _ in range(2)] == [True, False]
    site.cordon(host.id, owner="other")
    site.restore(host.id)

    with pytest.raises(ClientError, match="InsufficientHostCapacity"):
        launch_anywhere(aws, site)
    site.restore(host.id, owner="other")
    launch_anywhere(aws, site)
    assert (len(host.occupants), host.tags) == (1, {})


def test_a_drain_switches_it_off_again_after_somebody_switched_it_on(site, host):
    site.drain(host.id)
    host.auto_placement = "on"

    assert (site.drain(host.id)["changed"], host.auto_placement) == (True, "off")


@pytest.mark.parametrize(("before", "skip"), [("ModifyHosts", 0), ("CreateTags", 1)])
def test_a_drain_that_dies_half_way_is_finished_and_undone(aws, site, host, before, skip):
    die_before(before, aws, site, "host_maintenance", skip=skip, hosts=host.id, state="drained")

    site.drain(host.id)
    assert host.auto_placement == "off"
    site.restore(host.id)
    assert (host.auto_placement, host.tags) == ("on", {})


@pytest.mark.parametrize("wanted", [True, False])
def test_a_pools_setting_takes_effect_at_the_restore(aws, site, wanted):
    [host] = pool(site, auto_placement=True)["host_ids"]
    site.drain(host)

    pool(site, auto_placement=wanted)
    assert aws.hosts[host].auto_placement == "off"
    site.restore(host)
    assert aws.hosts[host].auto_placement == ("on" if wanted else "off")
