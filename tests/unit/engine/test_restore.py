"""Restores, and the moves that a killed run left unfinished."""

import pytest

from support.fleets import (
    DRAINED,
    PASSTHROUGH,
    after,
    blocked,
    drain,
    host,
    landed,
    restore,
    run,
    site,
    steps,
    vm,
    waits,
)

A_DRAINED = host("a", cordons=DRAINED)


def away(name, on, home, gib=4, **keys):
    return vm(name, on, gib, marks={"home": home}, **keys)


def test_a_restore_undoes_a_drain_and_needs_no_new_consent():
    vms = [vm("ct", "a", mobility="restart"), vm("gpu", "a", mobility=PASSTHROUGH), vm("off", "a", running=False)]
    drained = run(site("ab", vms), drain("a", allow=["restart", "shutdown"]))
    decision = run(after(drained), restore("a"))
    assert steps(decision) == ["a: uncordon", "gpu: start on a", "off: b -> a (offline)", "ct: b -> a (restart)"]
    assert after(decision) == drained.draft.fleet


def test_only_the_owners_cordon_is_lifted():
    cordons = [*DRAINED, {"owner": "rolling", "reason": "kernel"}]
    decision = run(site([host("a", cordons=cordons), "b"], [away("x", "b", "a")]), restore("a"))
    assert (steps(decision), decision.draft.warnings) == (["a: uncordon"], ("a stays cordoned by 'rolling' (kernel)",))
    assert steps(run(after(decision), restore("a", owner="rolling"))) == ["a: uncordon", "x: b -> a (live)"]


def test_the_providers_own_maintenance_mode_is_not_lifted():
    assert steps(run(site([host("a", cordons=[{"native": True}])]), restore("a"))) == []


def test_an_offline_host_is_not_restored():
    decision = run(site([A_DRAINED | {"online": False}, "b"], [away("x", "b", "a")]), restore("a"))
    assert (steps(decision), blocked(decision)) == ([], {"a": "host_offline"})


def test_without_return_vms_the_home_is_forgotten():
    decision = run(site([A_DRAINED, "b"], [away("x", "b", "a")]), restore("a", return_vms=False))
    assert steps(decision) == ["a: uncordon", "x: tag on b (forget_home)"]


@pytest.mark.parametrize(
    ("keys", "why", "home"),
    [
        ({"memory": "8G"}, "lacks memory (4 GiB free, 8 GiB wanted). A later restore tries again", "a"),
        ({"not_hosts": "a"}, "in not_hosts. This is its home now", None),
        (
            {"anti_affinity": "g", "allow": "colocate"},
            "barred by anti_affinity (holds y of g). This is its home now",
            None,
        ),
    ],
)
def test_a_vm_that_cannot_return_gives_a_warning(keys, why, home):
    decision = run(
        site([A_DRAINED, "b"], [away("x", "b", "a") | keys, vm("y", "a", 60, anti_affinity="g")]), restore("a")
    )
    assert (blocked(decision), decision.draft.warnings) == ({}, (f"x stays on b, not a: {why}",))
    assert after(decision).vms["x"].marks.home == home


def test_a_return_waits_for_the_one_that_makes_way():
    decision = run(site("abc", [away("x", "b", "a", 60), away("y", "a", "c", 60)]), restore("a", "c"))
    assert (steps(decision), waits(decision)) == (["y: a -> c (live)", "x: b -> a (live)"], [(), (1,)])


def test_a_vm_that_is_drained_twice_still_belongs_to_its_first_host():
    twice = after(run(after(run(site("abc", [vm("x", "a")]), drain("a"))), drain("b")))
    assert (landed(run(twice, restore("b"))), landed(run(twice, restore("a")))) == ({}, {"x": "a"})


def test_measured_memory_leaves_room_for_the_vms_that_are_started():
    vms = [vm("gpu", "a", 40, running=False, marks={"stopped_for": "a"}), away("x", "b", "a", 40)]
    decision = run(site([A_DRAINED | {"memory_used": "1G"}, "b"], vms), restore("a"), memory_basis="used")
    assert steps(decision) == ["a: uncordon", "gpu: start on a"]


def test_members_on_a_restored_host_count_for_the_majority_once_it_is_back():
    keys = {"control_plane": "k", "mobility": "restart", "allow": "restart"}
    vms = [away("cp-1", "c", "a", **keys), vm("cp-2", "b", **keys), vm("cp-3", "c", **keys)]
    decision = run(site([A_DRAINED, host("b", cordons=DRAINED), "c"], vms), restore("a", "b"))
    assert (landed(decision), waits(decision)) == ({"cp-1": "a"}, [(), (), (1, 2)])


def moving(on, mode, **keys):
    return vm("x", on, marks={"home": "a"}, unfinished={"action": "move", "host": "b", "mode": mode}, **keys)


MIGRATING = {"obstacle": {"reason": "migrating", "message": "it is migrating"}}


@pytest.mark.parametrize(
    ("left", "finish"),
    [
        (moving("a", "restart", running=False), ["x: a -> b (restart)"]),
        (moving("b", "restart", running=False), ["x: start on b (resume)"]),
        (moving("b", "live"), ["x: close an earlier run's work, which left it on b"]),
        (moving("b", "offline", running=False), ["x: close an earlier run's work, which left it on b"]),
        (moving("a", "live", mobility=MIGRATING), ["x: a -> b (live)"]),
        (moving("a", "live", ha=True), ["x: a -> b (live)"]),
        (moving("a", "live"), ["x: close an earlier run's work, which left it on a", "x: a -> b (live)"]),
    ],
)
def test_an_unfinished_move_is_finished_with_the_power_state_that_it_began_with(left, finish):
    decision = run(site([A_DRAINED, "b"], [left]), drain("a"))
    assert (steps(decision), waits(decision)) == (finish, [(), (1,)][: len(finish)])
    x = after(decision).vms["x"]
    assert (x.host, x.running, x.unfinished) == ("b", left["unfinished"]["mode"] != "offline", None)


def test_a_move_outside_the_tasks_scope_is_left_alone():
    assert steps(run(site("abc", [moving("a", "restart", running=False)]), drain("c"))) == ["c: cordon"]


@pytest.mark.parametrize("count_stopped", [True, False])
def test_a_vm_whose_target_has_filled_up_is_started_where_it_is(count_stopped):
    fleet = site("ab", [moving("a", "restart", running=False), vm("y", "b", 62)])
    assert steps(run(fleet, restore("a"), count_stopped=count_stopped))[0] == "x: start on a (resume)"


def test_a_resumed_move_keeps_its_measured_room_from_the_rest_of_the_drain():
    fleet = site([A_DRAINED, host("b", memory_used="58G")], [moving("a", "live", ha=True), vm("y", "a")])
    decision = run(fleet, drain("a"), memory_basis="used")
    assert (landed(decision), blocked(decision)) == ({"x": "b"}, {"y": "no_room"})
