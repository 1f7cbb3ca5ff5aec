"""Finding instances, and what Berth stores on them."""

import pytest
from integration.aws.shared import ANY_HOST, HALF, billed, entry, offer, pool, where

from support.modules import blockers


@pytest.fixture
def host(aws):
    return aws.add_host(instance_family="m5")


def test_vm_info_finds_an_instance_by_name_id_or_address(aws, site, host):
    web = aws.add_instance("web", host, "m5.large", state="stopped")
    url = f"https://console.example/ec2/home#InstanceDetails:instanceId={web.id}"

    summaries = {site.call("vm_info", **key)["summary"] for key in ({"name": "web"}, {"id": web.id}, {"url": url})}

    assert summaries == {f"web (id {web.id}): stopped on {host.id}"}
    assert site.call("vm_info", name="nobody")["vms"] == []


def test_cp_tag_adds_and_removes_members(aws, site, host):
    cp = aws.add_instance("cp", host, "m5.large", tags={"theirs": "x"})

    members = site.call("cp_tag", cluster="prod", vms=["cp"])["members"]
    assert members == [{"name": "cp", "id": cp.id, "host": host.id, "zone": host.zone}]
    assert site.call("cp_tag", cluster="prod", vms=["cp"], state="absent")["members"] == []
    assert cp.tags == {"Name": "cp", "theirs": "x"}


def test_a_strangers_instance_is_left_alone_until_it_is_adopted(aws, site, host):
    aws.add_instance("db", host, "m5.large")

    site.provision(entry("db"), policy=ANY_HOST, fails="name_taken")
    assert site.delete("db")["changed"] is False
    site.provision({"name": "db", "anti_affinity": "db"}, state="adopted")
    assert blockers(site.select(entry("other", anti_affinity="db"), policy=ANY_HOST, fails="no_fit")) == {
        "other": "anti_affinity"
    }
    site.delete("db")
    assert (where(aws), billed(aws)) == ([], [host.id])


@pytest.mark.parametrize("mishap", ["renamed", "edited", "off its host"])
def test_an_instance_that_somebody_has_tampered_with_is_not_made_again(aws, site, host, mishap):
    site.provision(entry("web"), policy=ANY_HOST)
    web = aws.instance("web")
    if mishap == "off its host":
        host.occupants.remove(web)
        web.host, web.tenancy, web.affinity = None, "default", None
    else:
        web.tags.update({"Name": "other"} if mishap == "renamed" else {"berth:marks": web.tags["berth:marks"][:-3]})

    site.provision(entry("web"), policy=ANY_HOST, all_or_nothing=False)

    assert list(aws.all_instances) == [web.id]


def test_tags_and_long_rules_are_kept_up_to_date_and_another_size_is_drift(aws, site, host):
    groups = [f"a-long-name-for-group-{number}" for number in range(30)]
    site.provision(entry("web", tags={"old": "1"}, anti_affinity=groups), policy=ANY_HOST)
    web = aws.instance("web")
    web.tags["theirs"] = "x"
    assert "berth:marks:3" in web.tags

    result = site.provision(entry("web", "m5.xlarge", disk=30, tags={"new": "2"}), policy=ANY_HOST)

    assert sorted(web.tags) == ["Name", "berth:marks", "new", "theirs"]
    assert [(one["key"], one["actual"]) for one in result["drift"]] == [("instance_type", "m5.large"), ("disk", 8)]


@pytest.mark.parametrize("protection", ["stop_protected", "termination_protected"])
def test_a_protected_instance_is_not_deleted(aws, site, host, protection):
    db = aws.add_instance("db", host, "m5.large", **{protection: True})

    assert blockers(site.delete({"id": db.id}, fails="blocked")) == {"db": "protected"}


def test_a_replacement_host_inherits_the_purchase_and_not_the_cordon(aws, site):
    old = site.provision(entry("db", HALF), host_offers=[offer()])["placements"]["db"]
    site.cordon(old)
    new = aws.recover(old)
    aws.hosts[old].state = "released-permanent-failure"

    assert site.provision(entry("web", HALF), host_offers=[offer()])["placements"] == {"web": new.id}
    site.delete("db", "web")
    assert billed(aws) == []


def test_a_replacement_host_that_waits_for_its_instances_is_not_released(aws, site):
    site.provision(entry("db"), host_offers=[offer()])
    [old] = aws.billed
    new = aws.add_host(instance_family="m5", tags=old.tags)
    old.state = "permanent-failure"

    site.provision(entry("db"), host_offers=[offer()])

    assert new.id in billed(aws)


def test_a_pool_outlives_its_last_vm_and_is_reported_as_emptied(aws, site):
    hosts = pool(site)["host_ids"]
    site.provision(entry("web", pool="pool"))

    assert site.delete("web")["emptied_hosts"] == billed(aws) == hosts
