"""Deleting, adopting, membership of control planes, and the audit."""

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.analysis.violations import violations
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.goals.update_marks import Adopt, Membership
from ansible_collections.berth.placement.plugins.module_utils._engine.model.policy import Policy
from support.fleets import LOCKED, after, blocked, host, named, new, place, remove, run, site, steps, vm, waits

PLANE = site("abc", [vm(f"cp-{number}", on, control_plane="k") for number, on in enumerate("abc", start=1)])


def test_others_vms_are_deleted_only_by_id():
    fleet = site("a", [vm("x", "a"), vm("x", "a", id=7, marks={}), vm("theirs", "a", id=8, marks={})])
    decision = run(fleet, remove("x", "theirs", "gone"))
    assert [step.vm_id for step in decision.to_run] == ["x"]
    assert decision.draft.warnings == (
        "theirs (id 8) is left alone, since Berth did not make it; to delete it, give its `id`",
    )
    assert steps(run(fleet, remove({"id": 8}))) == ["theirs: delete on a"]
    with pytest.raises(BerthError, match="id 8 belongs to 'theirs', not to 'x'"):
        run(fleet, remove({"id": 8, "name": "x"}))


def test_what_cannot_be_deleted():
    vms = [vm("p", "a", protected=True), vm("l", "a", mobility=LOCKED), vm("o", "b")]
    half = vm("h", "a", unfinished={"action": "create", "host": "a"})
    decision = run(site(["a", host("b", online=False)], [*vms, half]), remove(*"ploh"))
    assert steps(decision) == ["h: delete on a"]
    assert blocked(decision) == {"p": "protected", "l": "locked", "o": "host_offline"}


def test_a_half_made_vm_is_not_deleted_while_it_is_being_copied():
    fleet = site("a", [vm("x", "a", mobility=LOCKED, unfinished={"action": "create", "host": "a"})])
    assert blocked(run(fleet, remove("x"))) == {"x": "locked"}


def test_a_control_plane_is_deleted_whole_or_keeps_its_majority():
    assert waits(run(PLANE, remove({"name": "cp", "count": 3}))) == [(), (1,), (2,)]
    assert blocked(run(PLANE, remove("cp-1", "cp-2"))) == {"cp-2": "quorum"}
    assert blocked(run(PLANE, remove("cp-1", "cp-2", allow=["lose_quorum"]))) == {}


def test_adopting_stores_the_rules_once():
    goal = Adopt(named({"id": 7, "anti_affinity": "g"}))
    adopted = after(run(site("a", [vm("x", "a", id=7, marks={})]), goal))
    assert (adopted.vms["7"].marks.name, adopted.vms["7"].rules.anti_affinity) == ("x", {"g"})
    assert steps(run(adopted, goal)) == []


@pytest.mark.parametrize(("entry", "code"), [("y", "not_found"), ({"id": 7}, "name_taken")])
def test_what_cannot_be_adopted(entry, code):
    with pytest.raises(BerthError) as caught:
        run(site("a", [vm("x", "a"), vm("x", "a", id=7, marks={})]), Adopt(named(entry)))
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("goal", "members"),
    [
        (Membership("k", ["x"]), ["cp-1", "cp-2", "cp-3", "x"]),
        (Membership("k", ["x", "cp-1"], exclusive=True), ["cp-1", "x"]),
        (Membership("k", ["cp-1", "gone"], present=False), ["cp-2", "cp-3"]),
    ],
)
def test_membership(goal, members):
    fleet = after(run(PLANE | {"vms": [*PLANE["vms"], vm("x", "a", marks={})]}, goal))
    assert [one.name for one in fleet.vms.values() if one.rules.control_plane == "k"] == members
    assert steps(run(fleet, goal)) == []


def test_a_vm_belongs_to_one_control_plane_and_provisioning_keeps_that():
    with pytest.raises(BerthError, match="cp-1 is a member of control plane 'k'"):
        run(PLANE, Membership("other", ["cp-1"]))
    assert steps(run(PLANE, place(new("cp", count=3)))) == []


def test_the_audit_names_each_broken_rule():
    vms = [vm("p", "a", 62, anti_affinity="g"), vm("q", "a", anti_affinity="g", affinity="f")]
    fleet = Policy().apply(read_fleet(site("ab", [*vms, vm("r", "b", affinity="f", not_hosts="b")])))
    assert [one.message for one in violations(fleet, Policy())] == [
        "a is over its memory limit by 2 GiB",
        "r is on b, against its rules: in not_hosts",
        "p and q share a, against anti_affinity g",
        "affinity group f is split over a, b",
    ]
