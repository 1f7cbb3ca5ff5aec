"""Which host of the inventory a hook, ha-manager or a next play reaches."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.plugin_utils._roles.inventory_names import hook_names, new_vm_names


def host(site, name="pve1", addresses=("192.0.2.1",)):
    return {"fleet_kind": "host", "fleet_site": site, "fleet_name": name, "fleet_addresses": list(addresses)}


def vm(site, name, id):
    return {"fleet_kind": "vm", "fleet_site": site, "fleet_name": name, "fleet_id": id}


def inventory(hostvars, **variables):
    return {"groups": {"all": list(hostvars)}, "hostvars": hostvars, **variables}


@pytest.mark.parametrize(
    ("hostvars", "reached"),
    [
        ({"pve1": host("A"), "b-pve1": host("B")}, "b-pve1"),
        ({"pve1": {}, "b-pve1": host("B")}, "b-pve1"),
        ({"pve1": host("B"), "a-pve1": host("A")}, "pve1"),
        ({"pve1": {}, "a-pve1": host("A")}, "pve1"),
        ({"pve1_host": host("B"), "pve1": vm("B", "pve1", "7")}, "pve1_host"),
        ({"n1.example.com": {"fleet_name": "pve1"}}, "n1.example.com"),
        ({"pve1": {}, "n1": {"fleet_name": "pve1", "fleet_site": "B"}}, "n1"),
        ({"a-kvm1": host("A", "kvm1")}, "pve1"),
        ({"b-h2": host("B", "h2", addresses=()), "pve1": {}}, "b-pve1"),
        ({}, "pve1"),
    ],
)
def test_a_hook_gets_the_inventorys_name_of_that_very_host(hostvars, reached):
    assert hook_names(inventory(hostvars), "B", ["pve1"])["hosts"]["pve1"] == reached


@pytest.mark.parametrize(
    ("variables", "why"),
    [
        (inventory({"pve1": host("A")}), "pve1 may be another machine"),
        (inventory({"a-pve1": host("A")}), "a-pve1 may be another machine"),
        (inventory({"pve1": vm("A", "pve1", "7")}), "pve1 may be another machine"),
        (inventory({"pve1": {"berth_vm_id": "7"}}), "pve1 may be another machine"),
        (inventory({"pve1": {"fleet_name": "pve9"}}), "pve1 may be another machine"),
        (inventory({"pve1": {}, "n1": {"fleet_name": "pve1"}}), "n1 or pve1 may be another machine"),
        (inventory({"pve1": {}, "b-pve2": host("B", "pve2")}), "and no b-pve1. Refresh"),
        (inventory({"pve2": host("B", "pve2")}), "and no pve1. Refresh"),
        (inventory({"pve1": {}}, fleet_unread="b.berth.yml"), "b.berth.yml could not be read"),
    ],
)
def test_a_host_that_may_be_another_is_refused(variables, why):
    with pytest.raises(InputError, match=why):
        hook_names(variables, "B", ["pve1"])


def test_a_host_named_localhost_is_never_the_controller():
    with pytest.raises(InputError, match="may be another machine"):
        hook_names(inventory({}), "B", ["localhost"])


TWO_SITES = inventory(
    {
        "pve1": host("A"),
        "pve2": host("A", "pve2"),
        "pve9": host("A", "pve9"),
        "web": vm("A", "web", "100"),
        "b-pve1": host("B"),
        "b-pve2": host("B", "pve2"),
        "b-web": vm("B", "web", "100"),
        "jump": {},
    }
)


@pytest.mark.parametrize(("given", "used"), [("", "b-pve1"), ("pve2", "b-pve2"), ("b-pve2",) * 2, ("jump",) * 2])
def test_ha_manager_runs_in_the_cluster_that_is_drained(given, used):
    assert hook_names(TWO_SITES, "B", [], ha_hosts=["pve1"], ha_delegate=given)["ha_delegates"] == {"pve1": used}


@pytest.mark.parametrize("delegate", ["pve9", "b-web"])
def test_ha_manager_is_refused_another_clusters_node_and_a_vm(delegate):
    with pytest.raises(InputError, match="no node of this site"):
        hook_names(TWO_SITES, "B", [], ha_hosts=["pve1"], ha_delegate=delegate)


def test_a_hook_gets_the_inventorys_name_of_a_vm_only_if_it_has_one():
    vms = [{"name": "web", "id": "100"}, {"name": "new", "id": "101"}]

    assert hook_names(TWO_SITES, "B", [], vms)["vms"] == {"100": "b-web"}
    assert hook_names(TWO_SITES, "C", [], vms)["vms"] == {}


@pytest.mark.parametrize(
    ("site", "name", "listed"),
    [
        ("B", "db", "b-db"),
        ("A", "db", "db"),
        ("A", "web", "web"),
        ("A", "jump", "jump"),
        ("C", "web", "web_5"),
        ("A", "pve1", "pve1_5"),
        ("A", "localhost", "localhost_5"),
    ],
)
def test_a_new_vm_never_takes_over_another_machines_place_in_the_inventory(site, name, listed):
    assert new_vm_names(TWO_SITES, site, [{"name": name, "id": "5"}]) == {"5": listed}
