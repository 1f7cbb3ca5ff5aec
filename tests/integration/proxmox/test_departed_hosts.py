"""Nodes that have died, or have left the cluster."""

import json

import pytest

from support.modules import Site, blockers, moves


def forget(site, *hosts, **arguments):
    return site.call("host_maintenance", hosts=list(hosts), state="absent", **arguments)


def cordon_records(cluster):
    return [name for name in cluster.pools if "cordon" in name]


@pytest.fixture
def departed(cluster, site):
    """pve4 was drained, cordoned by a second owner, and removed."""
    cluster.add_node("pve4")
    cluster.add_vm(140, "web", "pve4")
    site.drain("pve4", reason="old")
    site.cordon("pve4", owner="network")
    cluster.remove_node("pve4")


@pytest.mark.usefixtures("departed")
class TestAfterItsRemoval:
    def test_a_forgotten_node_leaves_nothing_to_its_namesake(self, cluster, site):
        writes = len(cluster.writes)
        preview = forget(site, "pve4", check=True)
        assert ([step["action"] for step in preview["steps"]], len(cluster.writes)) == (["forget_host", "tag"], writes)

        result = forget(site, "pve4", plan=preview["plan"])

        assert (result["changed"], result["complete"], result["hosts"][0]["state"]) == (True, True, "absent")
        assert (cordon_records(cluster), forget(site, "pve4")["changed"]) == ([], False)
        assert forget(site, "pve4", plan=preview["plan"])["changed"] is False
        cluster.add_node("pve4")
        assert (site.restore("pve4")["changed"], site.restore("pve4")["hosts"][0]["state"]) == (False, "in_service")

    def test_a_restore_or_a_drain_of_it_points_to_forgetting(self, site):
        for job in (site.restore, site.drain):
            assert "berth.placement.forget" in job("pve4", fails="invalid_input")["msg"]

    def test_a_namesake_that_has_joined_is_not_forgotten_and_the_advice_frees_it(self, cluster, site):
        cluster.add_node("pve4")

        assert "`return_vms: false`" in forget(site, "pve4", fails="invalid_input")["msg"]

        site.restore("pve4", owner="network", return_vms=False)
        result = site.restore("pve4", return_vms=False)
        assert (result["complete"], moves(result), cordon_records(cluster)) == (True, {}, [])

    def test_a_slip_is_refused_and_another_name_is_told_what_is_left(self, site):
        assert "did you mean 'pve4'?" in forget(site, "PVE4", fails="invalid_input")["msg"]
        assert "pve4 has left the site too" in forget(site, "pve7")["summary"]

    def test_a_locked_vm_holds_all_of_it_up(self, cluster, site, clock):
        cluster.guest("web").config["lock"] = "clone"

        assert blockers(forget(site, "pve4", fails="blocked")) == {"web": "locked"}
        assert len(cordon_records(cluster)) == 2

    def test_an_export_keeps_the_cordons(self, site, tmp_path):
        (path := tmp_path / "fleet.json").write_text(json.dumps(site.call("fleet_info")["fleet"]))

        planned = forget(Site({"provider": "file", "fleet_file": str(path)}), "pve4", check=True)

        assert planned["plan"]["steps"] == forget(site, "pve4", check=True)["plan"]["steps"]


def test_a_node_that_is_only_down_is_not_forgotten(cluster, site):
    site.cordon("pve3")
    cluster.set_online("pve3", False)

    assert "still in the site" in forget(site, "pve3", fails="invalid_input")["msg"]
    assert "If it is gone for good, remove it" in site.restore("pve3", fails="blocked")["msg"]


def test_a_vm_that_the_drain_stopped_is_named_and_left_stopped(cluster, site):
    cluster.add_node("pve4")
    cluster.add_vm(140, "gpu", "pve4", hostpci0="0000:01:00.0")
    site.drain("pve4", allow="shutdown")
    cluster.move_by_hand(140, "pve2")
    cluster.remove_node("pve4")

    assert "no restore will start it" in forget(site, "pve4")["warnings"][0]
    assert (cluster.guest("gpu").running, forget(site, "pve4")["changed"]) == (False, False)


def test_each_guest_of_a_dead_node_is_told_its_own_way_out(cluster, site):
    cluster.add_vm(130, "plain", "pve3")
    cluster.add_container(131, "small", "pve3")
    cluster.add_vm(132, "managed", "pve3")
    cluster.add_ha(132)
    cluster.set_online("pve3", False)

    told = {one["vm"]: one["message"] for one in site.drain("pve3", fails="blocked")["plan"]["blockers"]}

    assert "`mv /etc/pve/nodes/pve3/qemu-server/130.conf /etc/pve/nodes/NODE/qemu-server/`" in told["plain"]
    assert "/pve3/lxc/131.conf" in told["small"]
    assert told["managed"].endswith("wait until HA has recovered it on another node")
