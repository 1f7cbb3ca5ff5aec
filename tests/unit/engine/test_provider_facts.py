"""The facts that a provider states of its limits and doubts, and what the engine makes of each."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet, write_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.policy import read_policy
from ansible_collections.berth.placement.plugins.module_utils._engine.model import Load, Obstacle
from support.fleets import (
    DRAINED,
    after,
    blocked,
    drain,
    host,
    landed,
    new,
    place,
    run,
    site,
    steps,
    through_json,
    vm,
)

OBSTACLE = {"reason": "not_ready", "message": "it is being tested"}
MEMBER = {"control_plane": "k"}


def test_the_facts_survive_an_export():
    limits = {"unlisted": {"vms": 2, "cpu": 1.5, "memory": "3G"}, "closed": OBSTACLE, "overcommit_enforced": True}
    unsure = vm("x", "a", in_doubt=True, mobility={"kind": "rebuild", "unstoppable": OBSTACLE})
    written = site(
        [host("a", cordons=DRAINED, cordon_incomplete=True, **limits), "b"],
        [unsure, vm("x", "b", id="x2", hostname="x-r1", marks={"name": "x", "replaces": "x", "awaits": "check"})],
        storages=[{"name": "pool", "hosts": ["a"], "free": 9, "default": True}],
    )
    fleet = read_fleet(through_json(write_fleet(read_fleet(written))))
    assert fleet == read_fleet(written)
    a, x, x2, obstacle = fleet.hosts["a"], fleet.vms["x"], fleet.vms["x2"], Obstacle(**OBSTACLE)
    assert (a.unlisted, a.closed, a.overcommit_enforced) == (Load(2, 1500, 3072), obstacle, True)
    assert (a.cordon_incomplete, fleet.storages[0].default) == (True, True)
    assert (x.in_doubt, x.mobility.unstoppable, x2.hostname, x2.marks.awaits) == (True, obstacle, "x-r1", "check")


@pytest.mark.parametrize("keys", [{"unlisted": {"memory": "61G"}}, {"unlisted": {"cpu": 16}}, {"closed": OBSTACLE}])
def test_a_host_that_is_full_unseen_or_closed_takes_nothing(keys):
    assert list(blocked(run(site([host("a", **keys)]), place(new("n"))))) == ["n"]


def test_unlisted_vms_count_as_guests():
    fleet = site([host("a", unlisted={"vms": 2}), "b"], [vm("x", "b")])
    assert landed(run(fleet, place(new("n")), strategy="fewest_vms")) == {"n": "b"}


@pytest.mark.parametrize("policy", [{"memory_overcommit": 2}, {"count_stopped": False}])
@pytest.mark.parametrize("enforced", [True, False])
def test_no_policy_lifts_a_limit_that_the_provider_enforces(policy, enforced):
    fleet = site([host("a", 6, overcommit_enforced=enforced)], [vm("x", "a", running=False)])
    assert blocked(run(fleet, place(new("n")), **policy)) == ({"n": "no_room"} if enforced else {})
    notes = read_policy(policy).unmet(read_fleet(write_fleet(read_fleet(fleet))))
    assert [note.split(":")[0] for note in notes] == [f"policy.{key}" for key in policy if enforced]


def test_a_disk_goes_to_the_default_storage_however_full():
    pools = [{"name": "big", "hosts": ["a"], "free": 99}, {"name": "own", "hosts": ["a"], "free": 5, "default": True}]
    decision = run(site("a", storages=pools), place(new("m", disk=10), new("n", disk=10, storage="big")))
    assert (landed(decision), blocked(decision)) == ({"n": "a"}, {"m": "no_room"})


def test_an_incomplete_cordon_is_set_again_once():
    decision = run(site([host("a", cordons=DRAINED, cordon_incomplete=True)]), drain("a"))
    assert (steps(decision), steps(run(after(decision), drain("a")))) == (["a: cordon"], [])


def test_no_majority_counts_on_a_member_in_doubt():
    fleet = site(
        "ab",
        [vm("x", "a", mobility="rebuild", **MEMBER), vm("y", "b", **MEMBER), vm("z", "b", in_doubt=True, **MEMBER)],
    )
    assert blocked(run(fleet, drain("a", allow=["shutdown"]))) == {"x": "quorum"}
