"""Draining by replacement."""

from dataclasses import replace

import pytest

from ansible_collections.berth.placement.plugins.module_utils._engine.decide import Saved
from ansible_collections.berth.placement.plugins.module_utils._engine.errors import BerthError
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.fleet_file import read_fleet
from ansible_collections.berth.placement.plugins.module_utils._engine.formats.plans import read_plan
from ansible_collections.berth.placement.plugins.module_utils._engine.plan.effects import fleet_after
from ansible_collections.berth.placement.plugins.module_utils._engine.steps import DeleteVm
from ansible_collections.berth.placement.plugins.module_utils._engine.verifier import faults
from ansible_collections.berth.placement.plugins.module_utils._frontend.stages import stages
from support.fleets import (
    DRAINED,
    after,
    blocked,
    drain,
    host,
    landed,
    messages,
    new,
    place,
    remove,
    restore,
    run,
    site,
    steps,
    through_json,
    vm,
    waits,
)

BOTH = ("replace", "shutdown")
CREATE, DELETE = "x: create on b (replace)", "x: delete on a (replace)"
OBSTACLE = {"reason": "not_ready", "message": "it is being tested"}
HALF_MADE = {"running": False, "unfinished": {"action": "create", "host": "b"}}
MEMBER = {"control_plane": "k"}


def old(name="x", on="a", gib=4, **keys):
    return vm(name, on, gib, **{"mobility": "rebuild", **keys})


def successor(name="x", on="b", awaits="boot", **keys):
    marks = {"name": name, "replaces": name, **({"awaits": awaits} if awaits else {})}
    return old(name, on, id=f"{name}2", marks=marks, **keys)


def rebuild(*names, hosts="a", allow=("replace",), **options):
    """A drain with an entry for each name, or for x."""
    specs = [new(one) if isinstance(one, str) else one for one in names or "x"]
    return drain(*hosts, allow=allow, specs=specs, **options)


def work(decision):
    return [step.describe() for step in decision.to_run if step.action != "cordon"]


def saved(decision, **options):
    return Saved(read_plan(through_json(decision.plan.as_dict())), **options)


def test_by_default_it_is_a_blocker_that_names_both_ways_forward():
    decision = run(site("ab", [old()]), rebuild(allow=()))
    assert (work(decision), blocked(decision)) == ([], {"x": "needs_rebuild"})
    assert "`allow: [replace]`" in messages(decision)[0]
    assert "`allow: [shutdown]`" in messages(decision)[0]


@pytest.mark.parametrize(("checked", "awaits"), [(False, "boot"), (True, "check")])
def test_the_new_vm_is_made_and_then_the_old_one_goes(checked, awaits):
    decision = run(site("ab", [old()]), rebuild(checks_readiness=checked))
    assert (steps(decision), waits(decision)) == (["a: cordon", CREATE, DELETE], [(), (1,), (1, 2)])
    halfway = fleet_after(decision.draft, decision.to_run[:2])
    marks = halfway.replacement_of(halfway.vms["x"]).marks
    assert (marks.name, marks.replaces, marks.awaits) == ("x", "x", awaits)
    assert [(one.name, one.host, one.marks.awaits) for one in after(decision).vms.values()] == [("x", "b", None)]
    assert steps(run(after(decision), place(new("x")))) == steps(run(after(decision), rebuild())) == []


@pytest.mark.parametrize(
    ("task", "own", "running", "actions"),
    [
        (["replace"], [], False, ["create", "delete"]),
        ([], ["replace"], True, ["create", "delete"]),
        (BOTH, [], True, ["create", "delete"]),
        (["shutdown"], ["replace"], True, ["create", "delete"]),
        (["replace"], ["shutdown"], True, ["stop"]),
        (["replace"], ["shutdown"], False, []),
        (BOTH, [], False, []),
    ],
)
def test_which_consent_wins(task, own, running, actions):
    decision = run(site("ab", [old(allow=own, running=running)]), rebuild(allow=task))
    assert ([step.action for step in decision.to_run[1:]], blocked(decision)) == (actions, {})


def test_with_both_consents_a_vm_without_an_entry_is_stopped_last():
    decision = run(site("ab", [old("w"), old()]), rebuild(allow=BOTH))
    assert (work(decision), waits(decision)[-1]) == ([CREATE, DELETE, "w: stop on a"], (1, 3))


@pytest.mark.parametrize(
    ("keys", "entry", "reason"),
    [
        ({}, new("other"), "needs_rebuild"),
        ({"protected": True}, new("x"), "protected"),
        ({"move": "never"}, new("x"), "pinned"),
        ({"addresses": ["10.0.0.5"]}, new("x", addresses=["10.0.0.5/24"]), "address"),
        ({"not_with": "gone"}, new("x"), "not_with"),
        (MEMBER, new("x", control_plane="l"), "control_plane"),
    ],
)
def test_what_is_not_rebuilt(keys, entry, reason):
    decision = run(site("ab", [old(**keys)]), rebuild(entry))
    assert (work(decision), blocked(decision)) == ([], {"x": reason})


def test_lack_of_room_blocks_even_where_the_task_may_stop_vms():
    decision = run(site("ab", [old(), vm("big", "b", 58)]), rebuild(new("x", 8), allow=BOTH))
    assert (work(decision), blocked(decision)) == ([], {"x": "no_room"})
    assert "6 GiB free, 8 GiB wanted" in messages(decision)[0]


@pytest.mark.parametrize(("free", "blockers"), [(5, {"x": "no_room"}), (50, {})])
def test_a_copy_is_not_staged_in_space_that_the_old_vm_still_holds(free, blockers):
    storages = [{"name": "local", "hosts": [name], "free": size} for name, size in (("a", free), ("b", 50))]
    image = {"name": "os", "id": "1", "host": "a", "disks": {"local": 10}, "boot_storage": "local", "boot_disk": 10}
    fleet = site("ab", [old(disk=20, storage="local")], storages=storages, images=[image])
    assert blocked(run(fleet, rebuild(new("x", image="os")))) == blockers


def test_rules_that_the_entry_does_not_mention_are_kept():
    hosts = ["a", host("b", zone="y"), host("c", zone="y"), host("d", 128, zone="z")]
    fleet = site(hosts, [old(zone="z", anti_affinity="g"), vm("y", "b", 1, anti_affinity="g"), vm("big", "c", 32)])
    decision = run(fleet, rebuild(new("x", zone="y")))
    assert landed(decision) == {"x": "c"}
    assert decision.draft.new_vms["x"].marks.rules.stated() == {"zone": "y", "anti_affinity": ["g"]}


def test_rules_that_a_tag_gave_the_old_vm_bind_the_new_one():
    fleet = site("abc", [old(tags=["db"]), vm("y", "b", 1, tags=["db"]), vm("big", "c", 32)])
    decision = run(fleet, rebuild(), vm_overrides=[{"tag": "db", "anti_affinity": "g", **MEMBER}])
    assert (landed(decision), decision.draft.new_vms["x"].marks.rules.control_plane) == ({"x": "c"}, "k")


def test_a_replacement_never_colocates():
    fleet = site("ab", [old(anti_affinity="g"), vm("y", "b", anti_affinity="g")])
    assert blocked(run(fleet, rebuild(allow=["replace", "colocate"]))) == {"x": "anti_affinity"}


def test_a_vm_that_moves_does_not_colocate_with_a_replacement():
    fleet = site("ab", [old(anti_affinity="g"), vm("y", "a", 1, anti_affinity="g")])
    decision = run(fleet, rebuild(allow=["replace", "colocate"]))
    assert (landed(decision), blocked(decision)) == ({"x": "b"}, {"y": "anti_affinity"})


def test_an_affinity_group_is_rebuilt_on_one_host_across_runs():
    together = [old(affinity="f"), old("y", affinity="f")]
    assert landed(run(site("abc", together), rebuild("x", "y"))) == {"x": "b", "y": "b"}
    assert landed(run(site("abc", [*together, successor(on="c", affinity="f")]), rebuild("x", "y"))) == {"y": "c"}
    assert blocked(run(site("abc", together), rebuild("x"))) == {"x": "affinity", "y": "needs_rebuild"}


def test_a_replacement_does_not_join_a_group_that_may_stay_behind():
    fleet = site(["a", host("b", 8)], [old(), old("y", gib=16, affinity="f")])
    decision = run(fleet, rebuild(new("x", affinity="f"), new("y", 16)))
    assert (work(decision), blocked(decision)["x"]) == ([], "affinity")


def test_a_half_made_replacement_does_not_join_a_group_elsewhere():
    fleet = site("abc", [old(), successor(**HALF_MADE), vm("y", "c", affinity="f")])
    assert blocked(run(fleet, rebuild(new("x", affinity="f")))) == {"x": "replacement"}


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_members_go_one_at_a_time(count):
    names = [f"m{number}" for number in range(count)]
    decision = run(site("abc", [old(name, **MEMBER) for name in names]), rebuild(*names))
    order = [(step.action, step.vm) for step in decision.to_run[1:]]
    assert order == [(action, name) for name in names for action in ("create", "delete")]
    assert all(step.id - 1 in step.after for step in decision.to_run[1:])


def test_the_member_that_was_begun_is_finished_first():
    fleet = site("ab", [old("w", **MEMBER), old(**MEMBER), successor(**MEMBER)])
    assert work(run(fleet, rebuild("w", "x"))) == [DELETE, "w: create on b (replace)", "w: delete on a (replace)"]


@pytest.mark.parametrize(("on", "keys"), [("c", {}), ("a", {"running": False}), ("a", {"awaits": "check"})])
def test_a_member_waits_for_a_replacement_that_this_drain_cannot_finish(on, keys):
    others = [vm(name, "c", **MEMBER) for name in "pqr"]
    fleet = site("abc", [old("w", **MEMBER), old(on=on, **MEMBER), successor(**MEMBER, **keys), *others])
    decision = run(fleet, rebuild("w", "x", allow=BOTH))
    assert (work(decision), blocked(decision)["w"]) == ([], "quorum")


@pytest.mark.parametrize(("awaits", "counted"), [("boot", "x"), ("check", "x"), (None, "x2")])
def test_one_of_a_pair_counts(awaits, counted):
    fleet = site("abc", [old(**MEMBER), successor(awaits=awaits, **MEMBER), old("y", "c", **MEMBER)])
    assert [one.id for one in read_fleet(fleet).answering_to("x")] == [counted]
    assert "would have 1 of 2 members up" in messages(run(fleet, drain("c", allow=["shutdown"])))[0]


@pytest.mark.parametrize(
    ("keys", "checked", "left"),
    [
        (HALF_MADE, False, ["x: create on b (resume)", DELETE]),
        ({}, False, [DELETE]),
        ({"awaits": "check"}, True, [DELETE]),
        ({"awaits": None}, True, [DELETE]),
    ],
)
def test_a_rerun_finishes(keys, checked, left):
    decision = run(site("ab", [old(), successor(**keys)]), rebuild(checks_readiness=checked))
    assert (work(decision), blocked(decision)) == (left, {})
    assert [(one.id, one.running, one.marks.awaits) for one in after(decision).vms.values()] == [("x2", True, None)]


UNFIT = [
    ({}, {"running": False}, "is not running"),
    ({}, {"running": False, "awaits": None}, "is not running"),
    ({}, {"in_doubt": True}, "is not running"),
    ({}, HALF_MADE, "is half made"),
    ({"cordons": DRAINED}, {}, "drained or offline"),
    ({"online": False}, {}, "drained or offline"),
]


@pytest.mark.parametrize(("on", "keys", "why"), [*UNFIT, ({}, {"awaits": "check"}, "readiness tasks")])
def test_a_rerun_keeps_the_old_vm_and_says_why(on, keys, why):
    decision = run(site(["a", host("b", **on), "c"], [old(), successor(**keys)]), rebuild("other", allow=BOTH))
    assert (work(decision), blocked(decision)) == ([], {"x": "replacement"})
    assert why in messages(decision)[0]


def test_a_member_is_not_deleted_for_a_replacement_that_is_no_member():
    decision = run(site("ab", [old(**MEMBER), successor()]), rebuild())
    assert (work(decision), blocked(decision)) == ([], {"x": "replacement"})


@pytest.mark.parametrize("awaits", ["boot", None])
def test_a_replacement_is_not_replaced_while_the_old_vm_exists(awaits):
    decision = run(site("abc", [old(), successor(awaits=awaits)]), rebuild(hosts="b"))
    assert (work(decision), blocked(decision)) == ([], {"x": "replacement"})


@pytest.mark.parametrize("awaits", ["boot", None])
def test_other_tasks_on_a_pair(awaits):
    fleet = site([host("a", cordons=DRAINED), "b"], [old(), successor(awaits=awaits)])
    assert steps(run(fleet, place(new("x")))) == []
    assert sorted(step.vm_id for step in run(fleet, remove("x")).to_run) == ["x", "x2"]
    assert steps(run(fleet, remove({"id": "x2"}))) == ["x: delete on b"]
    assert "x still has a replacement (id x2 on b)" in run(fleet, restore("a")).draft.warnings[0]


PLANE = site("ab", [old(**MEMBER), old("y", **MEMBER)])  # cordon; create and delete x; create and delete y


def test_a_saved_plan_runs_one_step_at_a_time():
    goal = rebuild("x", "y", checks_readiness=True)
    first, fleet = run(PLANE, goal), PLANE
    for id in range(1, 6):
        if id < 5:
            with pytest.raises(BerthError, match=f"step {id + 1} must wait for step {id}"):
                run(fleet, goal, saved(first, only_steps=[id + 1]))
        decision = run(fleet, goal, saved(first, only_steps=[id]))
        assert [step.id for step in decision.to_run] == [id]
        fleet = after(decision)
    assert (fleet.vms, run(fleet, goal, saved(first)).to_run) == (after(first).vms, [])


def test_a_saved_creation_that_was_cut_short_is_resumed():
    plan = saved(run(site("ab", [old()]), rebuild()))
    decision = run(site("ab", [old(), successor(**HALF_MADE)]), rebuild(), plan)
    assert work(decision) == ["x: create on b (resume)", DELETE]


def test_a_saved_plan_is_stale_once_the_replacement_is_down():
    plan = saved(run(site("ab", [old()]), rebuild()), only_steps=[3])
    with pytest.raises(BerthError, match=r"its replacement \(id x2 on b\) is not running"):
        run(site([host("a", cordons=DRAINED), "b"], [old(), successor(running=False)]), rebuild(), plan)


def test_what_a_saved_plan_left_out_stays_left_out():
    plan = saved(run(site("ab", [old(), vm("big", "b", 62)]), rebuild()))
    decision = run(site("ab", [old()]), rebuild(), plan)
    assert (work(decision), blocked(decision)) == ([], {"x": "no_room"})


@pytest.mark.parametrize(
    ("edits", "fault"),
    [
        ({3: {"after": (1,)}}, "no replacement is up by then"),
        ({2: None, 3: {"after": (1,)}}, "no replacement is up by then"),
        ({2: {"host": "a", "after": ()}, 1: None, 3: {"after": (2,)}, 4: None, 5: None}, "no replacement is up"),
        ({3: {"reason": None}}, "it needs `reason: replace`"),
        ({3: {"reason": "resume"}}, "there is nothing to resume"),
        ({4: {"after": (2,)}}, "it can overlap"),
        ({3: None, 4: {"after": (2,)}}, "it can overlap the replacement of x"),
    ],
)
def test_an_edited_plan_is_rejected(edits, fault):
    decision = run(PLANE, rebuild("x", "y"))
    kept = (step for step in decision.plan.steps if edits.get(step.id, {}) is not None)
    edited = tuple(replace(step, **edits.get(step.id, {})) for step in kept)
    assert fault in "\n".join(faults(decision.draft, edited))
    with pytest.raises(BerthError, match="The plan no longer holds"):
        run(PLANE, rebuild("x", "y"), Saved(replace(decision.plan, steps=edited)))


def test_two_members_may_not_both_be_built_before_either_goes():
    decision = run(PLANE, rebuild("x", "y"))
    listed = (decision.plan.steps[index] for index in (0, 1, 3, 2, 4))
    chain = tuple(replace(step, id=id, after=tuple(range(1, id))) for id, step in enumerate(listed, start=1))
    with pytest.raises(BerthError, match="it can overlap the replacement of x"):
        run(PLANE, rebuild("x", "y"), Saved(replace(decision.plan, steps=chain)))


def verdict_on_deleting(fleet, goal):
    draft = run(fleet, goal).draft
    step = replace(DeleteVm.on(draft.fleet.vms["x"], "replace"), id=1)
    return [fault.split("): ")[-1] for fault in faults(draft, [step])]


@pytest.mark.parametrize(("on", "keys", "why"), UNFIT)
def test_the_verifier_wants_the_replacement_up(on, keys, why):
    fleet = site(["a", host("b", **on)], [old(), successor(**keys)])
    assert verdict_on_deleting(fleet, rebuild()) == ["no replacement is up by then"], why


@pytest.mark.parametrize(
    ("keys", "options", "found"),
    [
        ({}, {}, []),
        ({}, {"hosts": "ab"}, ["no replacement is up by then"]),
        ({}, {"hosts": "c"}, ["the task does not call for this replacement"]),
        ({"mobility": "live"}, {}, ["the task does not call for this replacement"]),
        ({}, {"allow": ()}, ["it needs `allow: [replace]`, and a VM that may move"]),
        ({"move": "never"}, {}, ["it needs `allow: [replace]`, and a VM that may move"]),
        ({"protected": True}, {}, ["the VM is protected"]),
    ],
)
def test_the_verifier_wants_the_deletion_called_for(keys, options, found):
    assert verdict_on_deleting(site("abc", [old(**keys), successor()]), rebuild(**options)) == found


def cut(decision):
    return [(one["steps"], [vm["name"] for vm in one["vms"]]) for one in stages(decision.to_run, decision.draft)]


def test_stages_stop_between_each_creation_and_its_deletion():
    decision = run(PLANE, rebuild("x", "y"))
    assert cut(decision) == [([1], []), ([2], ["x"]), ([3], []), ([4], ["y"]), ([5], [])]
    told = {"name": "x", "id": "x", "host": "a", "to": "b", "action": "replace", "mode": None}
    assert stages(decision.to_run, decision.draft)[1]["vms"] == [told]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"awaits": "check", **HALF_MADE}, [([1], []), ([2], ["x"]), ([3], [])]),
        ({"awaits": "check"}, [([1], []), ([], ["x"]), ([2], [])]),
        ({"awaits": None}, [([1, 2], [])]),
    ],
)
def test_a_rerun_tests_a_replacement_until_it_is_ready(keys, expected):
    assert cut(run(site("ab", [old(), successor(**keys)]), rebuild(checks_readiness=True))) == expected


def test_a_vm_that_cannot_be_stopped_can_still_be_rebuilt():
    fleet = site("ab", [old(mobility={"kind": "rebuild", "unstoppable": OBSTACLE})])
    assert "It cannot be stopped: it is being tested" in messages(run(fleet, drain("a", allow=["shutdown"])))[0]
    assert work(run(fleet, rebuild(allow=BOTH))) == [CREATE, DELETE]


def test_a_vm_that_berth_did_not_make_is_not_rebuilt_on_its_name_alone():
    decision = run(site("ab", [old(marks={})]), drain("a", allow=["replace"], specs=[new("x")]))

    assert steps(decision) == ["a: cordon"]
    assert "only after `state: adopted`" in messages(decision)[0]


def test_a_rule_that_names_the_old_vm_by_id_binds_its_replacement():
    marks = {"name": "x", "replaces": "17"}
    fleet = site("ab", [vm("x", "a", id="18", marks=marks), vm("y", "b", not_with="17")])

    assert blocked(run(fleet, drain("b"))) == {"y": "not_with"}
    assert "barred by not_with" in messages(run(fleet, drain("b")))[0]


def test_a_reused_id_does_not_pair_two_vms():
    fleet = read_fleet(site("ab", [vm("other", "a", id="x"), successor()]))

    assert fleet.spares == frozenset()
