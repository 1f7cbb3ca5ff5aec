"""Samples, quorum and pools."""

import pytest

from lab.proxmox import Cluster, Server
from lab.proxmox.client import Client
from lab.proxmox.sites import empty_site


def test_resources_lag_while_the_node_listing_is_live(site, api):
    api.send("PUT", "/nodes/pve3/qemu/102/config", name="renamed", tags="new")
    assert (api.row("qemu/102")["name"], api.row("qemu/102")["tags"]) == ("db-1", "new")
    assert api.get("/nodes/pve3/qemu")[0]["name"] == "renamed"
    site.settle()
    assert api.row("qemu/102")["name"] == "renamed"


def test_a_dead_node_keeps_its_samples_for_a_while(site, api):
    site.set_online("pve3", False)
    site.settle()
    node = api.row("node/pve3")
    assert (node["status"], "maxmem" in node, "mem" in node) == ("offline", True, False)
    assert api.row("qemu/102")["status"] == "running"
    site.set_online("pve3", False, long_ago=True)
    assert "maxmem" not in api.row("node/pve3")
    assert "name" not in api.row("qemu/102")
    assert api.row("storage/pve3/ceph")["status"] == "unknown"


def test_writes_need_quorum(site, api):
    site.set_online("pve2", False)
    site.set_online("pve3", False)
    assert api.get("/cluster/status")[0]["quorate"] == 0
    assert "no quorum" in api.send("POST", "/pools", poolid="a").reason
    assert "no quorum" in api.send("POST", "/nodes/pve1/qemu/9000/clone", newid=300).reason
    assert "Permission denied" in api.send("PUT", "/nodes/pve1/qemu/100/config", tags="a").reason


@pytest.mark.parametrize(
    ("nodes", "algorithm", "connected", "quorate"),
    [(2, "ffsplit", True, True), (2, "ffsplit", False, False), (4, "ffsplit", True, False), (3, "lms", True, True)],
)
def test_a_qdevice_votes_for_the_last_node(nodes, algorithm, connected, quorate):
    site = empty_site(nodes=nodes)
    site.set_qdevice(connected, algorithm)
    for name in list(site.nodes)[1:]:
        site.set_online(name, False)
    assert site.quorate == quorate


def test_a_standalone_node_has_no_cluster_row():
    site = Cluster(name=None)
    site.add_node("pve")
    with Server(site) as server:
        assert [row["type"] for row in Client(server).get("/cluster/status")] == ["node"]
        assert Client(server).get("/cluster/config/nodes") == []


def test_pools_nest_and_must_be_empty_to_go(site, api):
    assert "parent 'a' of pool 'a/b' does not exist" in api.send("POST", "/pools", poolid="a/b").reason
    assert "must start with a letter" in api.send("POST", "/pools", poolid="1st").reason
    assert api.send("POST", "/pools", poolid="a/b/c/d").status == 400
    api.send("POST", "/pools", poolid="a")
    api.send("POST", "/pools", poolid="a/b", comment="held")
    api.send("PUT", "/pools", poolid="a/b", vms=102)
    assert api.get("/pools") == [{"poolid": "a"}, {"poolid": "a/b", "comment": "held"}]
    assert api.row("qemu/102")["pool"] == "a/b"
    assert "contains pool 'a/b'" in api.send("DELETE", "/pools", poolid="a").reason
    assert "contains VM 102" in api.send("DELETE", "/pools", poolid="a/b").reason
    api.send("PUT", "/pools", poolid="a/b", vms=102, delete=1)
    api.send("DELETE", "/pools", poolid="a/b")
    assert list(site.pools) == ["a"]
