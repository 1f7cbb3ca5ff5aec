"""Hosts that cannot be called drained, licence boundaries, real room, and images that a host cannot run."""

from dataclasses import replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from support.fleets import (
    added,
    after,
    blocked,
    bought,
    drain,
    guest,
    host,
    landed,
    m5,
    messages,
    new,
    paid,
    place,
    restore,
    run,
    site,
    steps,
    vm,
)

BALANCER = {"reason": "ha_balancer", "message": "HA's balancer may refill it"}
IN_MAINTENANCE = [{"owner": "ha", "drained": True, "native": True}]


@pytest.mark.parametrize(
    ("keys", "native", "reason"),
    [
        ({"hidden": {"reason": "hidden", "message": "a VM cannot be listed"}}, True, "hidden"),
        ({"unlisted": {"vms": 1, "memory": "4G"}}, False, "hidden"),
        ({"refilled": BALANCER}, False, "ha_balancer"),
        ({"refilled": BALANCER}, True, None),
        ({"refilled": BALANCER, "cordons": IN_MAINTENANCE}, False, None),
        ({"refilled": BALANCER | {"reason": "ha_disarmed"}}, True, "ha_disarmed"),
    ],
)
def test_a_host_is_drained_only_if_it_is_known_to_stay_empty(keys, native, reason):
    assert blocked(run(site([host("a", **keys), "b"]), drain("a", native_maintenance=native))).get("a") == reason


def licensed(*others, **keys):
    hosts = [paid("sql-1", purchase=None, boundaries=["sql"]), *others]
    return site(hosts, [guest("db", "sql-1", **keys)], elastic=True)


WINDOWS, SQL = (paid(name, purchase=None, boundaries=[name], tags=[name]) for name in ("windows", "sql"))
RESTART = drain("sql-1", allow=["restart"])


def test_a_vm_stays_within_its_licence_boundary():
    assert landed(run(licensed(WINDOWS, SQL | {"name": "z"}), RESTART)) == {"db": "z"}
    assert messages(run(licensed(WINDOWS), drain("sql-1", allow=["restart", "shutdown"]))) == [
        "db: 0 of 1 hosts fit: 1 outside its licence boundary (windows: not within sql). "
        "`allow: [shutdown]` in the VM's own rules stops it until the host is back"
    ]


@pytest.mark.parametrize("rule", [{"only_hosts": ["sql-1", "windows"]}, {"host_tags": "windows"}])
def test_its_own_rules_may_take_a_vm_across(rule):
    assert landed(run(licensed(WINDOWS, **rule), RESTART)) == {"db": "windows"}


def test_the_verifier_rejects_a_move_across_a_boundary():
    draft = run(licensed(WINDOWS, SQL), RESTART).draft
    assert faults(draft, [draft.steps[0], replace(draft.steps[1], target="windows")]) == [
        "step 2 (db: sql-1 -> windows (restart)): it breaks `boundary`"
    ]


def test_a_host_that_is_bought_for_a_vm_keeps_its_boundary():
    buying = run(licensed(WINDOWS), RESTART, offers=[m5()])
    moved = run(bought(buying), RESTART, offers=[m5()])
    (target,) = landed(moved).values()
    assert (added(buying), added(moved)) == ([("m5", "x")], [])
    assert blocked(run(after(moved), drain(target, allow=["restart"]), offers=[])) == {"db": "boundary"}
    assert landed(run(after(moved), restore("sql-1"))) == {"db": "sql-1"}


def test_a_host_that_was_bought_for_other_vms_is_outside():
    fleet = licensed(paid("bought"))
    fleet["vms"].append(guest("web", "bought"))
    assert blocked(run(fleet, RESTART)) == {"db": "boundary"}


@pytest.mark.parametrize("strategy", ["spread", "fewest_vms"])
@pytest.mark.parametrize("idle_hosts", [0, 12])
def test_real_room_ranks_before_what_a_ratio_allows(strategy, idle_hosts):
    hosts = [
        host("a", memory_overcommit=10),
        "b",
        *(host(f"h{n}", 16, memory_overcommit=10) for n in range(idle_hosts)),
    ]
    assert landed(run(site(hosts, [vm("x", "a", 60)]), place(new("n", 8)), strategy=strategy)) == {"n": "b"}


def test_a_new_vm_avoids_the_hosts_that_cannot_run_its_image():
    old = {"reason": "cpu_model", "message": "it lacks avx2"}
    image = {"name": "v3", "id": "9", "host": "a", "disks": {"ceph": 4}, "boot_storage": "ceph", "boot_disk": 4}
    ceph = {"name": "ceph", "hosts": list("abc"), "free": 99, "shared": True}

    def decision(hosts):
        images = [image | {"unreachable": dict.fromkeys(hosts, old)}]
        return run(site("abc", images=images, storages=[ceph]), place(new("n", image="v3")))

    assert (landed(decision("ab")), blocked(decision("abc"))) == ({"n": "c"}, {"n": "cpu_model"})


def test_a_plan_says_power_off_where_it_is_one_and_an_older_plan_still_holds():
    fleet = site("ab", [vm("x", "a", mobility={"kind": "rebuild", "powers_off": True})])
    decision = run(fleet, goal := drain("a", allow=["shutdown"]))
    assert steps(decision) == ["a: cordon", "x: power off on a"]
    written = decision.plan.as_dict()
    assert read_plan(written) == decision.plan
    del written["steps"][1]["mode"]
    assert len(run(fleet, goal, Saved(read_plan(written))).to_run) == 2


def test_a_hibernated_vm_stays_like_any_stopped_one():
    asleep = {"kind": "none", "obstacle": {"reason": "hibernated", "message": "it is hibernated"}}
    fleet = site("ab", [vm("x", "a", running=False, mobility=asleep)])
    assert messages(run(fleet, drain("a"))) == ["x: it is hibernated. `allow: [shutdown]` leaves it there"]
    assert blocked(run(fleet, drain("a", allow=["shutdown"]))) == {}


def test_vms_of_two_licences_share_no_host_that_is_added():
    fleet = licensed(WINDOWS)
    fleet["vms"].append(guest("iis", "windows"))
    decision = run(fleet, drain("sql-1", "windows", allow=["restart"]), offers=[m5()])
    assert len(set(landed(decision).values())) == 2
    tampered = [replace(step, target="new:m5-1") if step.target else step for step in decision.plan.steps]
    assert any(fault.endswith("it breaks `boundary`") for fault in faults(decision.draft, tampered))


def test_a_new_vm_keeps_off_a_host_that_was_bought_for_a_licence():
    fleet = site([paid("sql-1", purchase=None, boundaries=["sql"], cordoned=True), paid("bought")], elastic=True)
    fleet["vms"].append(guest("db", "bought", marks={"home": "sql-1"}))
    assert blocked(run(fleet, place({"name": "n", "instance_type": "m5.large"}))) == {"n": "boundary"}


def test_ha_guests_of_a_host_that_would_be_refilled_are_left_to_platform():
    fleet = site([host("a", refilled=BALANCER), "b"], [vm("x", "a", ha=True), vm("y", "a")])
    decision = run(fleet, drain("a", native_maintenance=True))
    assert (landed(decision), [one.name for one in decision.draft.findings.left_to_platform]) == ({"y": "b"}, ["x"])
