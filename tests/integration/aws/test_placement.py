"""Placing on hosts that exist, and what a launch carries."""

import json

import pytest
from integration.aws.shared import ANY_HOST, HALF, WHOLE, A, B, actions, billed, entry, offer, pool, sent, where

from support.modules import Site

LICENCE = "arn:aws:license-manager:us-east-1:123456789012:license-configuration:lic-0123"


def test_vms_are_packed_and_results_give_sockets_and_cores(aws, site):
    hosts = pool(site, count=2)["host_ids"]

    result = site.provision(entry("web", count=3))

    assert where(aws) == [(f"web-{number}", hosts[0], "running") for number in (1, 2, 3)]
    assert [(one["name"], one["sockets"], one["cores"]) for one in result["hosts"]] == [(hosts[0], 2, 48)]
    assert result["vms"][0]["addresses"][0] == aws.instance("web-1").private_ip
    aws.calls.clear()
    assert (site.provision(entry("web", count=3))["changed"], aws.writes) == (False, [])


def test_a_launch_carries_tenancy_affinity_the_zones_subnet_and_the_entrys_settings(aws, site):
    subnets = [aws.add_subnet(A, "10.0.1.0/24"), aws.add_subnet(B, "10.0.2.0/24")]
    pool(site, zone=B)
    aws.moto.ec2.create_key_pair("ops", "rsa", {})
    block = {"subnets": subnets, "license_configurations": [LICENCE], "key_name": "ops", "iam_instance_profile": "db"}

    site.provision(entry("db", disk=20, user_data="#!/bin/sh", tags={"env": "prod"}, aws=block))

    db = aws.instance("db")
    assert (db.tenancy, db.affinity, db.subnet, db.licenses) == ("host", "host", subnets[1], [LICENCE])
    assert (db.root_gib, db.user_data, db.tags["env"], db.record.key_name) == (20, "#!/bin/sh", "prod", "ops")


def test_an_address_picks_the_subnet_and_so_the_zone(aws, site):
    subnets = [aws.add_subnet(A, "10.0.1.0/24"), aws.add_subnet(B, "10.0.2.0/24")]

    site.provision(entry("db", addresses=["10.0.2.9/24"], aws={"subnets": subnets}), host_offers=[offer(zones=[A, B])])

    assert (aws.instance("db").private_ip, [host.zone for host in aws.billed]) == ("10.0.2.9", [B])


def test_t3_is_launched_with_standard_credits(aws, site):
    site.provision(entry("small", "t3.micro", own_host=True))

    assert sent(aws, "RunInstances")[0]["CreditSpecification"] == {"CpuCredits": "standard"}


def test_zones_anti_affinity_and_control_plane_spread_hold(aws, site):
    hosts = [aws.add_host(zone).id for zone in (A, A, B)]
    vms = entry("cp", count=2, control_plane="prod"), entry("db", count=3, anti_affinity="db"), entry("edge", zone=B)

    placed = site.select(*vms, policy=ANY_HOST)["placements"]

    assert {aws.hosts[placed[name]].zone for name in ("cp-1", "cp-2")} == {A, B}
    assert (sorted(placed[f"db-{number}"] for number in (1, 2, 3)), placed["edge"]) == (sorted(hosts), hosts[2])


def test_the_rows_of_a_mixed_host_are_alternatives(aws, site):
    [host] = pool(site)["host_ids"]
    full = entry("big", HALF), entry("mid", "m5.4xlarge", count=2), entry("small", "m5.2xlarge", count=2)

    site.select(*full, entry("extra"), fails="no_fit")
    site.provision(*full)

    assert [one[1:] for one in where(aws)] == [(host, "running")] * 5
    assert "no free m5.large" in site.select(entry("extra"), fails="no_fit")["msg"]


def test_free_vcpus_do_not_prove_a_fit(aws, site):
    host = aws.add_host(instance_family="r5")
    for name in "ab":
        aws.add_instance(name, host, "r5.8xlarge")

    site.select(entry("third", "r5.8xlarge"), policy=ANY_HOST, fails="no_fit")
    assert site.select(entry("smaller", "r5.4xlarge"), policy=ANY_HOST)["host"] == host.id


def test_a_stopped_instance_holds_its_room_unless_the_policy_says_otherwise(aws, site):
    host = aws.add_host(instance_type=WHOLE)
    aws.add_instance("asleep", host, WHOLE, state="stopped")

    site.select(entry("new", WHOLE), policy=ANY_HOST, fails="no_fit")
    assert site.select(entry("new", WHOLE), policy={**ANY_HOST, "count_stopped": False})["host"] == host.id


@pytest.mark.parametrize("match", ["id", "Name", "tag"])
def test_a_strangers_host_is_used_only_if_the_policy_names_it(aws, site, match):
    aws.add_host(tags={"Name": "oracle"})
    host = aws.add_host(tags={"Name": "windows", "licence": "ms"})
    override = {"id": {"name": host.id}, "Name": {"name": "win*"}, "tag": {"tag": "licence=ms"}}[match]

    site.select(entry("web"), fails="no_fit")
    assert site.select(entry("web"), policy={"host_overrides": [override]})["host"] == host.id


@pytest.mark.parametrize(
    "facts",
    [{"state": state} for state in ("under-assessment", "permanent-failure", "released", "unheard-of")]
    + [{"license_group": True}, {"instance_type": "r5.large"}],
    ids=str,
)
def test_a_host_that_cannot_take_the_vm_is_not_used(aws, site, facts):
    aws.add_host(**facts)

    assert actions(site.select(entry("web"), policy=ANY_HOST, host_offers=[offer()])) == ["add_host", "create"]


def test_a_cordoned_host_is_not_used_until_its_owner_lifts_the_cordon(site):
    [host] = pool(site)["host_ids"]
    site.cordon(host, owner="night shift", reason="firmware {{ x }} " * 30)

    assert "stays cordoned by 'night shift' (firmware {{ x }} firm" in site.restore(host)["warnings"][0]
    site.select(entry("web"), fails="no_fit")
    site.restore(host, owner="night shift")
    assert site.select(entry("web"))["host"] == host


def test_an_own_host_has_the_tags_of_run_vm_and_host_and_takes_no_other_vm(aws, site):
    vm = entry("db", tags={"b": "vm", "c": "vm", "role": "db"}, own_host={"tags": {"c": "host"}})

    site.provision(vm, tags={"a": "run", "b": "run"})

    [host] = aws.billed
    plain = {key: value for key, value in host.tags.items() if not key.startswith("berth:")}
    assert (plain, host.instance_type) == ({"Name": "db", "a": "run", "b": "vm", "c": "host"}, "m5.large")
    site.select(entry("other"), fails="no_fit")
    assert (actions(site.delete("db")), billed(aws)) == (["delete", "release_host"], [])


def test_an_own_host_is_reused_or_released_when_its_vm_never_launched(aws, site):
    aws.faults.error("RunInstances", "InvalidParameterValue", times=2)

    failures = [site.provision(entry("db", own_host=True), fails="api_error") for _ in range(2)]

    assert [one["still_billed"] for one in failures] == [list(aws.hosts)] * 2
    assert (actions(site.delete("db")), billed(aws)) == (["release_host"], [])


def test_an_instance_that_aws_terminates_as_it_starts_is_reported_and_made_by_a_rerun(aws, site):
    aws.faults.fail_launch()
    aws.state_seconds = 0

    assert "AWS terminated it as it started" in site.provision(entry("db", own_host=True), fails="task_failed")["msg"]
    site.provision(entry("db", own_host=True))
    assert where(aws) == [("db", *aws.hosts, "running")]


def test_an_export_plans_as_the_site_does(aws, site, tmp_path):
    first, _ = pool(site, count=2)["host_ids"]
    site.provision(entry("db", HALF, anti_affinity="db"))
    aws.add_host()
    path = tmp_path / "fleet.json"
    path.write_text(json.dumps(site.call("fleet_info")["fleet"]))

    def plans(one):
        placing = one.select(entry("new", HALF, count=4, anti_affinity="db"), host_offers=[offer()])
        return placing["plan"], one.drain(first, allow="restart", check=True)["plan"]

    assert plans(Site({"provider": "file", "fleet_file": str(path)})) == plans(site)


def test_check_mode_writes_nothing(aws, site):
    [host] = pool(site)["host_ids"]
    site.provision(entry("web"))
    site.cordon(host)
    aws.calls.clear()

    results = [
        pool(site, count=2, tags={"a": "b"}, check=True),
        site.provision(entry("db", own_host=True), entry("app"), host_offers=[offer()], check=True),
        site.drain(host, allow="restart", host_offers=[offer()], check=True),
        site.restore(host, check=True),
        site.delete("web", check=True),
        site.call("cp_tag", cluster="prod", vms=["web"], check=True),
    ]

    assert ([one["changed"] for one in results], aws.writes) == ([True] * 6, [])
