"""Offers through the modules, with provider `file`."""

import json

import pytest

from support.fleets import host, instance, m5, new, shape, site, vm
from support.modules import Site

OFFERS = [shape("node", 32, zones=["x"])]
ADVICE = ["add 2 hosts of shape node (8 cores, 32 GiB) in zone x"]


@pytest.fixture
def full(tmp_path):
    path = tmp_path / "fleet.json"
    path.write_text(json.dumps(site([host("a")], [vm("x", "a", 32), vm("y", "a", 32)])))
    return Site({"provider": "file", "fleet_file": str(path)})


@pytest.mark.parametrize("module", ["vm_host_select", "vm"])
def test_new_vms_get_advice(full, module):
    result = full.call(module, vms=[new("v", 20, count=2)], host_offers=OFFERS, check=True)
    assert (result["advice"], result["placements"]) == (ADVICE, {"v-1": "new:node-1", "v-2": "new:node-2"})
    assert [step["action"] for step in result["plan"]["steps"]] == ["add_host"] * 2 + ["create"] * 2
    assert f"Advice: {ADVICE[0]}" in result["summary"]


def test_a_drain_gets_advice(full):
    result = full.drain("a", host_offers=OFFERS, check=True)
    assert (result["advice"], result["plan"]["blockers"]) == (ADVICE, [])
    assert result["diff"]["after"]["vms"]["x"]["host"] == "new:node-1"


def test_a_selection_shows_purchases_beside_advice(full):
    result = full.select(new("v", 20, count=2), instance("w"), host_offers=[*OFFERS, m5()])
    assert result["summary"].splitlines()[-2:] == ["new:m5-3: add_host (m5 in x)", f"Advice: {ADVICE[0]}"]


def test_own_host_needs_an_instance_type(full):
    assert full.select(new("v", own_host=True), fails="invalid_input")["msg"].startswith("vms[0].own_host: needs")
