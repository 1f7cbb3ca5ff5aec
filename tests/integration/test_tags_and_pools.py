"""Rules that are typed as tags in each platform's own interface, and overrides that match by resource pool."""

import pytest
from integration.maas.helpers import HOST_1, HOST_2, HOST_3, add_made, quick_site, site_at
from integration.maas.helpers import entry as maas_entry

from lab import aws as aws_lab
from lab import maas as maas_lab
from lab import proxmox as proxmox_lab
from lab.aws.sites import empty_site as empty_account
from lab.proxmox.sites import empty_site
from support.modules import Site, entry, moves


def by_pool(pool, **keys):
    return {"vm_overrides": [{"resource_pool": pool, "anti_affinity": ["db"], **keys}]}


@pytest.fixture
def cluster():
    """Left alone, a VM from pve1 would go to pve2."""
    cluster = empty_site(9, task_seconds=0.005, ha_seconds=0.01)
    cluster.add_vm(102, "large", "pve3", memory=16384)
    return cluster


@pytest.fixture
def proxmox(cluster):
    with proxmox_lab.Server(cluster) as server:
        yield Site({"provider": "proxmox", "api_url": server.url, "api_token": cluster.token})


@pytest.fixture
def region():
    region = quick_site()
    region.add_vm("large", HOST_3, memory=16384)
    return region


@pytest.fixture
def maas(region):
    with maas_lab.Server(region) as server:
        yield site_at(server.url, region)


@pytest.mark.parametrize("tag", ["berth_anti_affinity_db", "berth.anti_affinity.db", "Berth-Anti-Affinity-DB"])
def test_a_tag_on_proxmox_is_a_rule_before_and_after_berth_writes_its_marks(cluster, proxmox, tag):
    cluster.add_vm(100, "db-1", "pve1", tags=tag)
    cluster.add_vm(101, "db-2", "pve2", tags="berth_anti_affinity_db")

    assert moves(proxmox.drain("pve1")) == {"db-1": ("pve3", "live")}
    proxmox.restore("pve1")
    proxmox.call("vm", vms=[{"name": "db-1", "spread_groups": ["x"]}], state="adopted")
    assert moves(proxmox.drain("pve1", check=True)) == {"db-1": ("pve3", "live")}


def test_a_clone_is_placed_by_the_tags_of_its_template(cluster, proxmox):
    template = next(guest for guest in cluster.guests.values() if guest.config.get("template"))
    template.config["tags"] = "berth_only_hosts_pve3"

    assert proxmox.provision(entry("web"))["placements"] == {"web": "pve3"}


@pytest.mark.parametrize("tag", ["berth_anti_afinity_db", "berth.anti_afinity.db"])
def test_a_mistyped_tag_stops_a_drain_and_not_a_restore(cluster, proxmox, tag):
    cluster.add_vm(101, "db-2", "pve2", tags=tag)

    assert (
        "of db-2: it names no rule; did you mean 'anti_affinity'?"
        in proxmox.drain("pve1", fails="invalid_input")["msg"]
    )
    assert {request.method for request in cluster.requests} == {"GET"}
    assert "anti_affinity" in proxmox.restore("pve1")["warnings"][0]


def test_an_override_matches_by_proxmox_pool(cluster, proxmox):
    cluster.add_vm(100, "db-1", "pve1")
    cluster.add_vm(101, "db-2", "pve2")
    cluster.add_pool("databases", guests=[100, 101])

    assert moves(proxmox.drain("pve1", check=True)) == {"db-1": ("pve2", "live")}
    assert moves(proxmox.drain("pve1", check=True, policy=by_pool("databases"))) == {"db-1": ("pve3", "live")}
    assert proxmox.select(entry("db-3", proxmox={"pool": "databases"}), policy=by_pool("data*"))["host"] == "pve3"
    refused = proxmox.drain("pve1", policy=by_pool("databses"), fails="invalid_input")
    assert "resource_pool: no VM is in 'databses'; did you mean 'databases'?" in refused["msg"]


def test_a_pool_that_the_login_cannot_see_is_not_taken_for_empty(cluster, proxmox):
    cluster.add_pool("databases", guests=[102])
    acl = {"/": ["Sys.Audit", "VM.Audit", "Datastore.Audit"], "/pool/berth": ["Pool.Audit"]}
    token = cluster.add_token("ops@pve!narrow", acl)

    proxmox.call("fleet_info", api_token=token)
    policy = by_pool("databases", optional=True)
    assert "Pool.Audit" in proxmox.call("fleet_info", "missing_privileges", api_token=token, policy=policy)["msg"]


@pytest.mark.parametrize("tag", ["berth_anti_affinity_db", "berth-anti-affinity-db"])
def test_maas_reads_the_vms_that_a_tag_ties_to_the_job(region, maas, tag):
    for number, host in enumerate((HOST_1, HOST_2)):
        region.add_vm(f"db-{number}", host, tags=[tag])

    assert maas.select(maas_entry("db"))["host"] != HOST_3
    assert maas.select(maas_entry("db", anti_affinity=["db"]))["host"] == HOST_3


def test_maas_finds_a_mistyped_tag_on_a_vm_that_the_job_would_not_read(region, maas):
    region.add_vm("db-1", HOST_1, tags=["berth_anti_afinity_db"])

    assert "did you mean 'anti_affinity'?" in maas.select(maas_entry("db"), fails="invalid_input")["msg"]


def test_a_replacement_on_maas_gets_the_rule_tags_of_the_old_vm(region, maas):
    add_made(region, "db", HOST_1, tags=[tag := f"berth_not_hosts_{HOST_2}"])

    maas.drain(HOST_1, allow=["replace"], vms=[maas_entry("db")])
    maas.provision(maas_entry("db"))
    assert [vm.host for vm in region.vms if tag in vm.tags] == [HOST_3]


def test_an_override_matches_by_maas_pool(region, maas):
    region.add_pool("databases")
    for number, host in enumerate((HOST_1, HOST_2)):
        region.add_vm(f"db-{number}", host).pool = "databases"

    assert maas.select(maas_entry("db", anti_affinity=["db"]), policy=by_pool("databases"))["host"] == HOST_3
    refused = maas.select(maas_entry("db"), policy=by_pool("databses"), fails="invalid_input")
    assert "did you mean 'databases'?" in refused["msg"]


@pytest.mark.parametrize("key", ["berth_anti_affinity", "berth:anti_affinity"])
def test_a_tag_on_aws_is_a_rule_and_outlives_berths_marks(key):
    aws = empty_account(state_seconds=0.01)
    instance = aws.add_instance("db", aws.add_host(), "m5.large", tags={key: "db, cache"})
    with aws_lab.Server(aws) as server:
        site = Site({"provider": "aws", **aws.connection(server.url)})
        site.call("vm", vms=[{"name": "db"}], state="adopted")
        assert site.call("vm_info", name="db")["vms"][0]["anti_affinity"] == ["cache", "db"]
    assert instance.tags[key] == "db, cache"
