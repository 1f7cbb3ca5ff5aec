"""A mistyped override changes nothing on a site, however little of it a job reads."""

import pytest
from integration.maas.helpers import HOST_1, HOST_2, HOST_3, add_made, counting, quick_site

from lab import maas as maas_lab
from lab import proxmox as proxmox_lab
from lab.proxmox.sites import empty_site
from support.modules import Site, entry, moves

pytestmark = pytest.mark.usefixtures("clock", "no_proxy")

WEB = {"name": "web", "cpu": 2, "memory": "4GiB", "image": "noble"}


def overriding(**keys):
    return {"vm_overrides": [keys]}


@pytest.fixture
def cluster():
    cluster = empty_site(9, task_seconds=0.005, ha_seconds=0.01)
    cluster.add_vm(100, "db-1", "pve1", tags="database")
    cluster.add_vm(101, "db-2", "pve2", tags="database")
    cluster.add_vm(102, "large", "pve3", memory=16384)
    return cluster


@pytest.fixture
def proxmox(cluster):
    with proxmox_lab.Server(cluster) as server:
        yield Site({"provider": "proxmox", "api_url": server.url, "api_token": cluster.token})


def test_two_databases_do_not_meet_for_a_typo(cluster, proxmox):
    refused = proxmox.drain("pve1", policy=overriding(tag="databse", anti_affinity=["db"]), fails="invalid_input")

    assert "did you mean 'database'?" in refused["msg"]
    assert {request.method for request in cluster.requests} == {"GET"}
    drained = proxmox.drain("pve1", policy=overriding(tag="database", anti_affinity=["db"]))
    assert moves(drained) == {"db-1": ("pve3", "live")}


def test_an_override_serves_its_vm_from_creation_to_a_second_deletion(proxmox):
    policy = overriding(tag="cache", not_with="db-1", control_plane="cache")

    assert proxmox.provision(entry("cache", tags=["cache"]), policy=policy)["placements"] == {"cache": "pve2"}
    assert proxmox.delete("cache", policy=policy)["changed"]
    assert not proxmox.delete("cache", policy=policy)["changed"]


def test_a_dead_node_hides_names_and_not_tags(cluster, proxmox):
    cluster.add_node("pve4")
    cluster.add_node("pve5")
    cluster.set_online("pve3", False)

    proxmox.drain("pve1", check=True, policy=overriding(tag="databse", move="never"), fails="invalid_input")
    assert moves(proxmox.drain("pve1", check=True, policy=overriding(name="large", move="never")))


def test_noout_does_not_stay_set_for_a_slip_in_its_owner(cluster, proxmox):
    cluster.add_ceph()
    proxmox.call("site_health", noout=True, owner="patching", stable_for=0)

    refused = proxmox.call("site_health", "invalid_input", noout=False, owner="patchng", stable_for=0)

    assert "did you mean 'patching'?" in refused["msg"]
    assert not proxmox.call("site_health", noout=False, owner="patching", stable_for=0)["noout"]["set"]


@pytest.fixture
def region():
    region = quick_site()
    add_made(region, "db-1", HOST_1, hostname="db-1-r1")
    region.add_vm("legacy", HOST_2, tags=["database"])
    for number in range(20):
        region.add_vm(f"other-{number}", HOST_3, cores=1)
    return region


@pytest.fixture
def maas(region):
    with maas_lab.Server(region) as server:
        yield Site({"provider": "maas", "api_url": server.url, "api_token": region.api_key})


@pytest.mark.parametrize(
    ("override", "meant"),
    [
        ({"tag": "databse"}, "database"),
        ({"name": "legcy*"}, "legacy"),
        ({"name": "db-1", "not_with": "legcy"}, "legacy"),
    ],
)
def test_maas_finds_a_typo_among_the_vms_that_it_did_not_read(maas, override, meant):
    result = maas.provision(WEB, check=True, policy=overriding(**override, move="never"), fails="invalid_input")

    assert f"did you mean '{meant}'?" in result["msg"]


@pytest.mark.parametrize(
    "override", [{"tag": "Database"}, {"name": "db-?"}, {"name": "leg*"}, {"name": "x", "optional": True}]
)
def test_and_lists_no_more_than_it_must_for_an_override_that_is_right(region, maas, override):
    with counting(region) as plain:
        maas.select(WEB)
    with counting(region) as overridden:
        assert maas.select(WEB, policy=overriding(**override, move="never"))["warnings"] == []

    assert overridden[1] <= plain[1] + 1
