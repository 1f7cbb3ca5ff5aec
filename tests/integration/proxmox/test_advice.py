"""Nobody sells Proxmox nodes by the call, so `host_offers` gives advice."""

import pytest

from support.modules import blockers, entry

OFFERS = [{"name": "node", "cpu": 16, "memory": "128GiB"}]
ADVICE = "add 1 host of shape node (16 cores, 128 GiB)"
FOUR = entry("big", memory="100GiB", count=4)


@pytest.fixture
def version():
    return 9


def writes(cluster):
    return [request for request in cluster.requests if request.method != "GET"]


def actions(result):
    return [step["action"] for step in result["plan"]["steps"]]


def test_a_selection_succeeds_with_advice(site, cluster):
    result = site.select(FOUR, host_offers=OFFERS)
    assert (result["advice"], actions(result)) == ([ADVICE], ["add_host"] + ["create"] * 4)
    assert sorted(result["placements"].values()) == ["new:node-1", "pve1", "pve2", "pve3"]
    assert writes(cluster) == []


@pytest.mark.parametrize("check", [False, True])
def test_provisioning_fails_with_advice_before_it_changes_anything(site, cluster, check):
    result = site.provision(FOUR, host_offers=OFFERS, check=check, fails="no_fit")
    assert result["msg"].endswith(f"To make room, {ADVICE}.")
    assert (result["advice"], result["changed"], writes(cluster)) == ([ADVICE], False, [])


def test_without_all_or_nothing_the_rest_is_done(site):
    result = site.provision(FOUR, host_offers=OFFERS, all_or_nothing=False)
    assert (result["advice"], blockers(result), actions(result)) == ([ADVICE], {"big-4": "no_room"}, ["create"] * 3)
    assert sorted(result["placements"].values()) == ["pve1", "pve2", "pve3"]


def test_a_drain_fails_with_advice_or_moves_what_it_can(site, cluster):
    for number in (1, 2, 3):
        cluster.add_vm(100 + number, f"big-{number}", f"pve{number}", memory=100 * 1024)
    cluster.add_vm(110, "small", "pve2", memory=1024)
    refused = site.drain("pve2", host_offers=OFFERS, fails="blocked")
    assert (refused["advice"], writes(cluster)) == ([ADVICE], [])
    partial = site.drain("pve2", host_offers=OFFERS, all_or_nothing=False)
    assert (partial["advice"], partial["complete"], partial["hosts"][0]["vms"]) == ([ADVICE], False, ["big-2"])


def test_there_is_no_advice_when_all_fit(site):
    assert "advice" not in site.select(entry("small"), host_offers=OFFERS)


def test_hardware_cannot_be_bought(site):
    offer = {"name": "m5", "instance_family": "m5", "zones": ["x"], "max": 1}
    assert "give `cpu` and `memory`" in site.provision(FOUR, host_offers=[offer], fails="invalid_input")["msg"]
    assert "own_host: needs" in site.provision(entry("db", own_host=True), fails="invalid_input")["msg"]
