"""Drains and new VMs avoid hot hosts, and `coolest` ranks by load."""

import random
from collections import Counter

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.errors import InputError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet, write_fleet
from support.fleets import drain, host, landed, new, place, run, site, steps, vm
from support.random_fleets import random_case, tight_case

HOT = {"cpu": 97}


@pytest.mark.parametrize("spares", [0, 20])  # with many hosts, an index does the ranking
@pytest.mark.parametrize("strategy", ["spread", "pack", "fewest_vms", "coolest"])
@pytest.mark.parametrize("load", [HOT, {"memory": 93}, {"cpu": 5, "hot": True}])
@pytest.mark.parametrize("goal", [drain("a"), place(new("n", count=2, not_hosts="a"))])
def test_the_host_that_would_be_first_is_avoided_once_it_is_hot(goal, load, strategy, spares):
    hosts = ["a", "b", "c", *(f"s{n}" for n in range(spares))]
    fleet = site(hosts, [vm("x", "a"), vm("y", "a"), vm("z", "b")])
    first = min(landed(run(fleet, goal, strategy=strategy)).values())
    found = landed(run(fleet | {"load": {first: load}}, goal, strategy=strategy))
    assert len(found) == 2
    assert first not in found.values()


def test_a_warm_host_is_not_avoided():
    assert landed(run(site("ab", load={"a": {"cpu": 70}}), place(new("n")))) == {"n": "a"}


def test_a_hot_host_is_used_if_no_other_fits_or_a_control_plane_needs_it():
    fleet = site(["a", host("b", 8)], load={"a": HOT})
    assert landed(run(fleet, place(new("n", 16)))) == {"n": "a"}
    assert set(landed(run(fleet, place(new("cp", count=2, control_plane="k")))).values()) == {"a", "b"}


def test_no_vm_is_restarted_to_avoid_heat():
    mobility = {"restart_only": {"c": {"reason": "cpu_model", "message": "its cpu differs"}}}
    fleet = site("abc", [vm("x", "a", mobility=mobility)], load={"b": HOT})
    assert steps(run(fleet, drain("a", allow=["restart"])))[1] == "x: a -> b (live)"


def test_a_vm_goes_to_a_hot_host_if_another_needs_the_cool_one():
    vms = [vm("x", "a", 8), vm("y", "a", 16, mobility="rebuild")]
    fleet = site(["a", host("b", 8), host("c", 16)], vms, load={"b": HOT})
    decision = run(fleet, drain("a", allow=["replace"], specs=[new("y", 16)]), strategy="pack")
    assert landed(decision) == {"x": "b", "y": "c"}


def test_coolest_goes_by_load_and_counts_what_it_has_just_placed():
    load = {"a": {"cpu": 60}, "b": {"cpu": 10}, "c": {"cpu": 30}}
    fleet = site([host("a", 256), "b", "c"], load=load)
    assert landed(run(fleet, place(new("n")))) == {"n": "a"}
    one = run(fleet, place(new("n")), strategy="coolest")
    assert one.draft.findings.explanation["n"].startswith("b, by least load;")
    batch = run(fleet, place(new("n", 1, count=6, cpu=3)), strategy="coolest")
    assert Counter(landed(batch).values()) == {"b": 4, "c": 2}


def test_coolest_does_not_take_a_full_host_without_figures_for_idle():
    fleet = site("ab", [vm("x", "a", 48)], load={"b": {"cpu": 30}})
    assert landed(run(fleet, place(new("n")), strategy="coolest")) == {"n": "b"}


def test_heat_costs_a_random_drain_no_vm_no_downtime_and_no_further_move():
    def harm(decision):
        plan = decision.plan
        return len(plan.blockers), sum(bool(s.harm) for s in plan.steps), sum(s.is_optional_move for s in plan.steps)

    changed = 0
    for seed in range(120):
        case, dice = (random_case, tight_case)[seed % 2](seed // 2), random.Random(seed)
        names = [one["name"] for one in case.fleet["hosts"]]
        heated = case.fleet | {"load": {name: {"cpu": dice.randrange(50, 100)} for name in names}}
        goal, policy = drain(names[0], allow=["restart"]), case.policy | ({"strategy": "coolest"} if seed % 3 else {})
        plain, aware = run(case.fleet, goal, policy=policy), run(heated, goal, policy=policy)
        assert harm(aware) <= harm(plain), seed
        assert run(heated | {"hosts": heated["hosts"][::-1]}, goal, policy=policy).plan == aware.plan
        changed += landed(aware) != landed(plain)
    assert changed >= 10


def test_a_fleet_file_keeps_the_load_and_refuses_that_of_no_host():
    fleet = read_fleet(site("ab", load={"a": HOT, "b": {"cpu": 80, "hot": False}}))
    assert read_fleet(write_fleet(fleet)).heat == fleet.heat == {"a": (97, 0, True), "b": (80, 0, False)}
    with pytest.raises(InputError, match="no host is named 'c'"):
        read_fleet(site("ab", load={"c": HOT}))
