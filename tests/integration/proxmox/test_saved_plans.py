import json

import pytest

from lab.proxmox.sites import empty_site
from support.modules import entry


@pytest.fixture
def plan(cluster, site):
    cluster.add_vm(100, "a", "pve1")
    cluster.add_vm(101, "b", "pve1")
    return site.drain("pve1", check=True)["plan"]


def states(result):
    return [step["state"] for step in result["steps"]]


def test_a_plan_is_applied_exactly_although_a_new_one_would_differ(cluster, site, plan):
    cluster.add_vm(102, "newcomer", "pve2", memory=65536)

    assert site.drain("pve1", plan=json.dumps(plan))["plan"] == plan
    assert (cluster.guests[100].node, cluster.guests[101].node) == ("pve2", "pve3")

    again = site.drain("pve1", plan=plan)
    assert (again["changed"], states(again)) == (False, ["skipped"] * 3)


def test_only_steps_runs_a_part_and_never_out_of_order(cluster, site, plan):
    assert "must wait for step 1" in site.drain("pve1", plan=plan, only_steps=[2], fails="step_not_ready")["msg"]

    part = site.drain("pve1", plan=plan, only_steps=[1, 3])
    assert (states(part), part["complete"]) == (["done", "pending", "done"], False)
    assert part["stages"] == [
        {
            "steps": [2],
            "vms": [{"name": "a", "id": "100", "host": "pve1", "to": "pve2", "action": "move", "mode": "live"}],
        }
    ]

    rest = site.drain("pve1", plan=plan, only_steps=[2])
    assert (states(rest), rest["complete"]) == (["skipped", "done", "skipped"], True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda cluster: cluster.move_by_hand(100, "pve3"), "the VM is on pve3"),
        (lambda cluster: cluster.add_vm(102, "filler", "pve2", memory=127 * 1024), "overfill the memory of pve2"),
        (lambda cluster: cluster.add_vm(102, "late", "pve1"), "lacks a step that is now needed (late:"),
        (lambda cluster: (cluster.remove_guest(100), cluster.add_vm(100, "a", "pve1")), "belongs to another VM"),
    ],
)
def test_a_plan_that_no_longer_holds_is_refused_or_made_anew(cluster, site, plan, change, message):
    change(cluster)

    assert message in site.drain("pve1", plan=plan, fails="stale_plan")["msg"]
    site.drain("pve1", plan=plan, stale_plan="replan", only_steps=[1], fails="stale_plan")
    assert cluster.writes == []
    assert site.drain("pve1", plan=plan, stale_plan="replan")["hosts"][0]["vms"] == []


def test_another_sites_plan_is_refused(version, serve, plan):
    other = empty_site(version)
    other.name = "elsewhere"

    assert "made for site" in serve(other).drain("pve1", plan=plan, fails="stale_plan")["msg"]


def test_a_provisioning_plan_from_the_selector_is_applied(cluster, site):
    vms = entry("web", count=2)
    plan = site.select(vms)["plan"]
    cluster.add_vm(150, "newcomer", "pve1", memory=65536)

    assert site.provision(vms, plan=plan)["placements"] == {"web-1": "pve1", "web-2": "pve2"}
    assert not site.provision(vms, plan=plan)["changed"]


def test_only_steps_needs_a_plan(site):
    assert "needs `plan`" in site.drain("pve1", only_steps=[1], fails="invalid_input")["msg"]


def test_the_last_part_of_a_plan_checks_that_the_host_is_empty(cluster, site, plan):
    site.drain("pve1", plan=plan, only_steps=[1, 2])
    cluster.faults.call("POST", "/qemu/101/migrate", lambda: cluster.add_vm(102, "late", "pve1"))

    assert "late on pve1" in site.drain("pve1", plan=plan, only_steps=[3], fails="not_drained")["msg"]
