"""A move changes nothing but the host, and stays within a licence."""

import pytest
from integration.aws.shared import ANY_HOST, die_before, entry, intents, offer, pool, scaling, where

from support.modules import blockers, moves

RESTART = {"allow": "restart", "policy": ANY_HOST}


@pytest.fixture
def source(aws):
    return aws.add_host(instance_family="m5").id


@pytest.fixture
def target(aws):
    return aws.add_host(instance_family="m5").id


@pytest.fixture
def loose(aws, source):
    """An instance that names no host while it is stopped."""
    return aws.add_instance("web", source, "m5.large", affinity="default")


@pytest.mark.parametrize("drops", [True, False])
@pytest.mark.parametrize("affinity", ["default", "host"])
def test_affinity_tenancy_and_tags_outlast_a_drain_a_restore_and_a_resize(aws, site, source, target, affinity, drops):
    aws.stop_drops_host_id = drops
    web = aws.add_instance("web", source, "m5.large", affinity=affinity, tags={"team": "a"})

    site.drain(source, **RESTART)
    assert (web.host, web.affinity) == (target, affinity)
    site.restore(source, policy=ANY_HOST)
    site.call("vm_autoscale", **scaling())

    assert (where(aws), web.stops, intents(aws)) == ([("web", source, "running")], 3, [])
    assert (web.affinity, web.tenancy, web.tags) == (affinity, "host", {"Name": "web", "team": "a"})


@pytest.mark.parametrize("rerun", ["drain", "restore", "drain without its target"])
def test_an_instance_that_lost_its_host_id_is_found_by_its_intent(aws, site, source, target, loose, rerun):
    die_before("ModifyInstancePlacement", aws, site, "host_maintenance", hosts=source, state="drained", **RESTART)
    assert where(aws) == [("web", None, "stopped")]

    if rerun == "drain":
        site.drain(source, **RESTART)
    elif rerun == "restore":
        site.restore(source, policy=ANY_HOST)
    else:
        aws.hosts[target].state = "released"
        site.drain(source, **RESTART, fails="blocked")

    expected = [("web", target if rerun == "drain" else source, "running")]
    assert (where(aws), loose.affinity, intents(aws)) == (expected, "default", [])


def test_so_is_one_on_its_way_home(aws, site, source, target, loose):
    site.drain(source, **RESTART)
    options = {"hosts": source, "state": "in_service", "policy": ANY_HOST}
    die_before("ModifyInstancePlacement", aws, site, "host_maintenance", **options)

    site.call("host_maintenance", **options)

    assert (where(aws), loose.tags, intents(aws)) == ([("web", source, "running")], {"Name": "web"}, [])


@pytest.mark.parametrize("before", ["ModifyInstanceAttribute", "ModifyInstancePlacement", "StartInstances"])
def test_so_is_one_in_the_middle_of_a_resize(aws, site, source, loose, before):
    die_before(before, aws, site, "vm_autoscale", **scaling())

    site.call("vm_autoscale", **scaling())

    assert (where(aws), loose.instance_type, intents(aws)) == ([("web", source, "running")], "m5.xlarge", [])


def test_one_that_a_drain_shut_down_is_started_by_the_restore(aws, site, source, loose):
    policy = {"vm_overrides": [{"name": "web", "allow": "shutdown"}]}

    assert [site.drain(source, policy=policy)["changed"] for _ in range(2)] == [True, False]
    site.call("dedicated_host", host_ids=[source], state="absent", fails="blocked")
    site.restore(source)

    assert (where(aws), loose.affinity, loose.tags) == ([("web", source, "running")], "default", {"Name": "web"})


def test_one_that_was_stopped_while_it_was_away_is_taken_home(aws, site, source, target, loose):
    site.drain(source, **RESTART)
    aws.client("ec2", site.connection["endpoint_url"]).stop_instances(InstanceIds=[loose.id])
    aws.settle()

    site.restore(source, policy=ANY_HOST)

    assert (where(aws), loose.tags) == ([("web", source, "stopped")], {"Name": "web"})


def test_one_that_falls_back_goes_back(aws, site, source, target, loose):
    aws.faults.fail_start(host=target, late=True)

    assert f"is running on {source} again" in site.drain(source, **RESTART, fails="task_failed")["msg"]
    assert (where(aws), loose.affinity, intents(aws)) == ([("web", source, "running")], "default", [])


def test_one_that_aws_starts_on_another_host_is_reported(aws, site, source, target, loose):
    other = aws.add_host(auto_placement="on")
    aws.faults.call("StartInstances", lambda: setattr(aws.hosts[target], "state", "under-assessment"))

    result = site.drain(source, allow="restart", policy={"host_overrides": [{"name": target}]}, fails="vm_changed")

    assert f"AWS started it on {other.id} in place of {target}" in result["msg"]


def test_an_instance_that_was_taken_off_dedicated_hosts_is_not_put_back(aws, site):
    hosts = pool(site, count=2)["host_ids"]
    home = site.provision(entry("web"))["placements"]["web"]
    site.drain(home, allow="restart")
    web = aws.instance("web")
    aws.hosts[web.host].occupants.remove(web)
    web.host, web.tenancy, web.affinity = None, "default", None

    result = site.restore(home, all_or_nothing=False)

    assert (home in hosts, moves(result), web.tenancy, web.stops) == (True, {}, "default", 1)


@pytest.mark.parametrize(
    "tags",
    [
        {"aws:cloudformation:stack-name": "prod"},
        {"Terraform": "true"},
        {"terraform-workspace": "prod"},
        {"ManagedBy": "Terraform"},
        {"app.kubernetes.io/managed-by": "opentofu"},
        {"created_by": "pulumi"},
        {"crossplane-kind": "instance.ec2.aws.upbound.io"},
    ],
)
@pytest.mark.parametrize("state", ["running", "stopped"])
def test_an_instance_that_another_tool_manages_moves_only_on_its_own_consent(aws, site, source, target, tags, state):
    aws.add_instance("web", source, "m5.large", tags=tags, state=state)

    result = site.drain(source, **RESTART, host_offers=[offer()], fails="blocked")

    assert (blockers(result), aws.writes) == ({"web": "managed_elsewhere"}, [])
    own = {**ANY_HOST, "vm_overrides": [{"name": "web", "allow": "restart"}]}
    assert list(moves(site.drain(source, policy=own, check=True))) == ["web"]


@pytest.mark.parametrize("tags", [{"Terraform": "false"}, {"role": "terraform"}, {"ManagedBy": "ansible"}])
def test_other_tags_show_no_such_tool(aws, site, source, target, tags):
    aws.add_instance("terraform-runner", source, "m5.large", tags=tags)

    assert list(moves(site.drain(source, **RESTART, check=True))) == ["terraform-runner"]


def test_such_an_instance_is_not_resized_onto_another_host(aws, site, target):
    small = aws.add_host().id
    web = aws.add_instance("web", small, "m5.large", tags={"Terraform": "true"})

    site.call("vm_autoscale", **scaling())

    assert (web.host, web.stops) == (small, 0)


LICENCES = {"host_overrides": [{"tag": "licence=sql"}, {"tag": "licence=windows"}]}


def test_an_instance_stays_among_the_hosts_of_its_override(aws, site):
    sql, windows = (aws.add_host(tags={"licence": name}).id for name in ("sql", "windows"))
    aws.add_instance("db", sql, "m5.large")
    aws.add_instance("dc", windows, "m5.large")

    assert blockers(site.drain(sql, allow="restart", policy=LICENCES, fails="blocked")) == {"db": "boundary"}
    freed = {**LICENCES, "vm_overrides": [{"name": "db", "host_tags": "licence=windows"}]}
    assert moves(site.drain(sql, allow="restart", policy=freed, check=True))["db"][0] == windows
    second = aws.add_host(tags={"licence": "sql"}).id
    assert moves(site.drain(sql, allow="restart", policy=LICENCES))["db"][0] == second


def test_an_instance_stays_in_its_pool_or_on_a_host_that_is_added_for_it(aws, site):
    [sql], [windows] = (pool(site, name)["host_ids"] for name in ("sql", "windows"))
    aws.add_instance("db", sql, "m5.large")

    assert blockers(site.drain(sql, allow="restart", fails="blocked")) == {"db": "boundary"}
    site.drain(sql, allow="restart", host_offers=[offer()])
    assert aws.instance("db").host not in (sql, windows)


def test_instances_of_two_licences_share_no_added_host(aws, site):
    [sql], [windows] = (pool(site, name)["host_ids"] for name in ("sql", "windows"))
    db, dc = aws.add_instance("db", sql, "m5.large"), aws.add_instance("dc", windows, "m5.large")

    site.drain(sql, windows, allow="restart", host_offers=[offer()])

    assert len({db.host, dc.host, sql, windows}) == 4


def test_an_instance_stays_in_its_license_manager_group(aws, site, target):
    grouped = aws.add_host(license_group=True).id
    db = aws.add_instance("db", grouped, "m5.large")

    assert blockers(site.drain(grouped, **RESTART, fails="blocked")) == {"db": "boundary"}
    db.host_group = f"arn:aws:resource-groups:us-east-1:{aws.account}:group/sql"
    assert "License Manager" in site.drain(grouped, **RESTART, host_offers=[offer()], fails="blocked")["msg"]
    assert aws.writes == []
