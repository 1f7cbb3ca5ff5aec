"""An HA that balances the nodes by itself, and one that is disarmed."""

import pytest

from lab.proxmox.sites import empty_site
from support.modules import blockers, moves

BALANCING = {"ha": "dynamic", "ha-auto-rebalance": 1}


@pytest.fixture
def cluster():
    cluster = empty_site(9, ha_seconds=0.02)
    for vmid, node in enumerate(("pve1", "pve2", "pve3"), 100):
        cluster.add_vm(vmid, f"app-{vmid}", node)
        cluster.add_ha(vmid)
    return cluster


def on(cluster, node):
    cluster.settle()
    return [guest.name for guest in cluster.guests.values() if guest.node == node and not guest.is_template]


@pytest.mark.parametrize("crs", [BALANCING, "ha-auto-rebalance=1", "ha-rebalance-on-start=1"])
def test_a_node_that_ha_would_refill_is_not_drained_and_the_way_out_is_named(cluster, site, crs):
    cluster.options["crs"] = crs

    result = site.drain("pve1", fails="blocked")

    assert (blockers(result), cluster.writes) == ({"pve1": "ha_balancer"}, [])
    assert "berth_ha_maintenance" in result["msg"]


def test_maintenance_mode_holds_the_node_empty(cluster, site):
    cluster.options["crs"] = BALANCING
    cluster.add_vm(110, "plain", "pve1", memory=512)

    site.drain("pve1", native_maintenance=True)
    cluster.set_maintenance("pve1", True)
    cluster.settle()

    assert site.drain("pve1")["complete"]
    assert on(cluster, "pve1") == []


@pytest.mark.parametrize("excuse", ["basic scheduler", "guests opt out", "guests prefer other nodes", "no guests"])
def test_a_balancer_that_will_leave_the_node_alone_is_no_blocker(cluster, site, excuse):
    cluster.options["crs"] = BALANCING | ({"ha": "basic"} if excuse == "basic scheduler" else {})
    for service in cluster.ha.services.values():
        service.auto_rebalance = excuse != "guests opt out"
    if excuse == "guests prefer other nodes":
        cluster.add_ha_rule("r", type="node-affinity", resources="vm:100,vm:101,vm:102", nodes="pve2,pve3")
    if excuse == "no guests":
        cluster.ha.services.clear()
    cluster.settle()

    assert site.drain("pve1")["complete"]
    assert on(cluster, "pve1") == []


def test_a_vm_is_not_restarted_onto_a_node_that_ha_would_choose_afresh(cluster, site):
    cluster.options["crs"] = "ha-rebalance-on-start=1"
    cluster.add_mapping("usb", "dongle", nodes=["pve1", "pve2"])
    cluster.guests[100].config["usb0"] = "mapping=dongle"

    result = site.drain("pve1", allow="restart", native_maintenance=True, fails="blocked")

    assert (blockers(result), cluster.guests[100].stops) == ({"app-100": "ha_balancer"}, 0)


@pytest.mark.parametrize("native", [False, True])
def test_guests_that_a_disarmed_ha_ignores_are_moved_directly(cluster, site, native):
    cluster.disarm_ha("ignore")

    result = site.drain("pve1", native_maintenance=native)

    assert (moves(result), result["left_to_ha"], on(cluster, "pve1")) == ({"app-100": ("pve2", "live")}, [], [])


def test_they_are_moved_too_from_a_node_that_was_in_maintenance_mode_before(cluster, site):
    cluster.ha.maintenance, cluster.ha.maintenance_wanted = {"pve1"}, {"pve1"}
    cluster.disarm_ha("ignore")

    assert (site.drain("pve1")["left_to_ha"], on(cluster, "pve1")) == ([], [])


@pytest.mark.parametrize("cause", ["failback", "balancer"])
def test_nothing_is_left_to_a_disarmed_ha(cluster, site, cause):
    if cause == "failback":
        cluster.add_ha_rule("home", type="node-affinity", resources="vm:100", nodes="pve1:2,pve2:1")
    else:
        cluster.options["crs"] = BALANCING
    cluster.disarm_ha("ignore")

    result = site.drain("pve1", native_maintenance=True, fails="blocked")

    assert blockers(result)["pve1"] == "ha_disarmed"
    assert "arm-ha" in result["msg"]


def test_a_frozen_guest_is_neither_moved_nor_stopped(cluster, site):
    cluster.disarm_ha("freeze")

    result = site.drain("pve1", allow="restart,shutdown", native_maintenance=True, fails="blocked")

    assert (blockers(result), cluster.writes) == ({"app-100": "ha_disarmed"}, [])
