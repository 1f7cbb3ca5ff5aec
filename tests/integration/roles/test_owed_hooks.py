"""Once `berth_before_move` has run for a VM, `berth_after_move` runs for it until it has passed."""

import os
import socket

import pytest

from support.modules import Site
from support.roles import failing

PVE3 = {"berth_hosts": "pve3"}
PVE2 = {"berth_hosts": "pve2", "berth_allow": "restart,lose_quorum"}
LATER_RUNS = {
    "drain": ("drain", PVE3),
    "restore": ("restore", PVE3),
    "drain of another host": ("drain", {**PVE2, "berth_owner": "other"}),
    "rolling": ("rolling_maintenance", {"berth_hosts": []}),
}


class KilledError(BaseException):
    """Nothing more of the run happens."""


def killing(_call):
    raise KilledError


def passing(_call):
    return None


def both(player, **doing):
    return player.hooks(**{"before_move": passing, "after_move": passing} | doing)


def owed(player):
    return [(one["name"], one["outcome"]) for one in Site(player.connection).call("owed_hooks")["owed"]]


def outcomes(run):
    return [(vm["name"], vm["outcome"]) for vm in run.hooked_vms if "outcome" in vm]


def leave_a_debt(player, site, how):
    """Returns the outcome that a later run is to tell."""
    if how == "failed move":
        site.faults.fail_task("qmigrate", 102)
        player.run("drain", fails="task_failed", **PVE3, **both(player, after_move=failing))
        return "failed"
    if how == "failed hook":
        player.run("drain", fails="hook_failed", **PVE3, **both(player, after_move=failing))
        return "done"
    with pytest.raises(KilledError):
        player.run("drain", **PVE3, **both(player, **{how.removeprefix("killed in "): killing}))
    return "done" if how.endswith("after_move") else "cancelled"


@pytest.mark.parametrize("later", LATER_RUNS)
@pytest.mark.parametrize("how", ["failed move", "failed hook", "killed in before_move", "killed in after_move"])
def test_the_next_run_pays_first_and_says_how_the_move_ended(player, site, how, later):
    outcome = leave_a_debt(player, site, how)
    assert owed(player) == [("db-1", outcome)]
    role, variables = LATER_RUNS[later]
    tasks = player.hooks("maintenance_tasks") if later == "rolling" else {}
    if later == "rolling":
        variables = variables | {"berth_owner": "other"}

    run = player.run(role, **variables, **both(player), **tasks)

    assert (run.hook_calls[0], outcomes(run)[0], owed(player)) == ("after_move pve3 db-1", ("db-1", outcome), [])


def test_a_failed_move_has_its_hook_at_once_and_no_other_vm_moves(player, site):
    site.add_vm(103, "db-2", "pve3")
    site.faults.fail_task("qmigrate", 102, log="link down")

    run = player.run("drain", fails="task_failed", **PVE3, **both(player))

    assert (outcomes(run), owed(player), site.guest("db-2").node) == ([("db-1", "failed")], [], "pve3")
    assert "link down" in run.text


def test_a_failed_first_hook_calls_the_move_off_and_the_second_runs(player, site):
    run = player.run("drain", fails="hook_failed", **PVE3, **both(player, before_move=failing))

    assert (outcomes(run), owed(player), site.migrations) == ([("db-1", "cancelled")], [], [])


def test_a_hook_that_keeps_failing_stays_owed_and_stops_new_drains(player, site):
    leave_a_debt(player, site, "failed hook")

    player.run("drain", fails="hook_failed", **PVE2, **player.hooks("after_move"))

    assert (owed(player), site.guest("app-2").node) == ([("db-1", "done")], "pve2")


def test_a_hook_that_cannot_pass_until_its_vm_has_moved_does_not_stop_that_move(player, site):
    leave_a_debt(player, site, "killed in before_move")
    hooks = both(player, after_move=lambda call: None if call["vm"]["outcome"] == "done" else failing(call))

    run = player.run("drain", **PVE3, **hooks)

    assert (outcomes(run), owed(player)) == ([("db-1", "cancelled"), ("db-1", "done")], [])


def test_a_blocked_drain_pays_all_the_same(player, site):
    leave_a_debt(player, site, "failed hook")

    run = player.run("drain", fails="blocked", berth_hosts="pve1", **both(player))

    assert (run.hook_calls, owed(player)) == (["after_move pve3 db-1"], [])


def test_a_run_without_the_hook_warns_and_a_preview_only_tells(player, site):
    leave_a_debt(player, site, "failed hook")

    preview = player.run("drain", check=True, **PVE3, **both(player))
    run = player.run("restore", **PVE3)

    assert ("db-1 is owed berth_after_move" in preview.text, preview.hook_calls, preview.changed) == (True, [], 1)
    assert "db-1 is owed the hook of an earlier run. Run this again with berth_after_move set" in run.warnings
    assert [name for name, _ in owed(player)] == ["db-1"]


@pytest.mark.parametrize("reused", [False, True], ids=["gone", "its id is reused"])
def test_a_deleted_vm_has_its_hook_once(player, site, reused):
    leave_a_debt(player, site, "failed hook")
    site.remove_guest(102)
    if reused:
        site.add_vm(102, "stranger", "pve2")

    run = player.run("drain", **PVE3, **both(player, after_move=failing))

    assert (outcomes(run), owed(player)) == ([("db-1", "deleted")], [])
    assert "which has been deleted" in run.warnings[0]


@pytest.mark.parametrize(
    ("controller", "owner", "waited", "paid"),
    [
        (f"{socket.gethostname()}:{os.getppid()}", "manual", 0, False),
        (f"{socket.gethostname()}:{2**22 + 1}", "other", 0, True),
        ("elsewhere:1", "manual", 0, True),
        ("elsewhere:1", "other", 0, False),
        ("elsewhere:1", "other", 7300, True),
    ],
    ids=["alive here", "dead here", "same owner", "perhaps at work", "long ago"],
)
def test_a_run_that_may_be_about_to_move_its_vm_is_left_to_pay(player, clock, controller, owner, waited, paid):
    debt = {"name": "app-2", "id": "101", "host": "pve2", "to": "pve1", "action": "move"}
    Site(player.connection).call("owed_hooks", owe=[debt | {"controller": controller, "owner": owner}])
    clock.skip(waited)

    assert bool(player.run("restore", **PVE3, **both(player)).hook_calls) == paid


def test_a_guest_that_ha_moves_is_owed_its_hook_too(player, site):
    site.add_vm(120, "sticky", "pve3")
    site.add_ha(120)
    site.add_ha_rule("prefer-pve3", "node-affinity", "vm:120", nodes="pve3")
    site.settle()
    player.hosts = {"pve3": {}}
    variables = {**PVE3, "berth_ha_maintenance": True}
    hooks = both(player, after_move=lambda call: killing(call) if call["vm"]["mode"] == "ha" else None)
    with pytest.raises(KilledError):
        player.run("drain", **variables, **hooks)

    run = player.run("drain", **variables, **both(player))

    assert (outcomes(run), owed(player)) == ([("sticky", "done")], [])


def test_a_hook_can_be_given_up(player, site):
    leave_a_debt(player, site, "failed hook")
    modules = Site(player.connection)

    modules.call("owed_hooks", paid=[one["token"] for one in modules.call("owed_hooks")["owed"]])

    assert modules.call("owed_hooks")["summary"] == "No hook is owed."


def test_a_rolling_run_finishes_a_half_restored_host_before_it_drains_another(player, site):
    for vmid in (103, 104, 105):
        site.add_vm(vmid, f"web-{vmid}", "pve2")
    homes = {guest.name: guest.node for guest in site.guests.values()}
    variables = {"berth_allow": "restart,shutdown", **player.hooks("maintenance_tasks")}

    def dying(call):
        if (call["vm"]["name"], call["vm"]["to"]) == ("web-104", "pve2") and call["host"] == "pve2":
            raise KilledError

    with pytest.raises(KilledError):
        player.run("rolling_maintenance", **variables, **both(player, before_move=dying))
    run = player.run("rolling_maintenance", **variables, **both(player))

    assert run.hook_calls.index("after_move pve2 web-105") < run.hook_calls.index("before_move pve1 app-1")
    assert ({guest.name: guest.node for guest in site.guests.values()}, owed(player)) == (homes, [])


def test_a_run_without_the_hook_asks_what_is_owed_only_if_anything_is(player):
    assert player.run("drain", check=True, **PVE3).modules == ["host_maintenance"]
