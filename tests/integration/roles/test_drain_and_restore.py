"""The decisions of the roles `drain` and `restore` on Proxmox."""

import pytest

from support.modules import Site
from support.roles import ROLES, failing

PVE1 = {"berth_hosts": "pve1", "berth_allow": "restart,shutdown"}
HA = {"berth_hosts": "pve3", "berth_ha_maintenance": "true", "berth_wait_timeout": "60"}


@pytest.fixture
def failback(site, player):
    """A guest on pve3 that HA moves straight back there."""
    site.add_vm(120, "sticky", "pve3")
    site.add_ha(120)
    site.add_ha_rule("prefer-pve3", "node-affinity", "vm:120", nodes="pve3")
    site.settle()
    player.hosts = {"pve3": {}}


def test_a_plain_drain_is_one_change_and_a_second_is_none(player):
    first, second = player.run("drain", **PVE1), player.run("drain", **PVE1, **player.hooks())

    assert first.titles == ["Keep the result in berth_drain_result"]
    assert (first.changed, first.facts["berth_drain_result"]["changed"], first.stats) == (1, True, {"berth_plan": {}})
    assert (second.changed, second.facts["berth_drain_result"]["changed"], second.hook_calls) == (0, False, [])


def test_a_dry_run_plans_once_and_publishes_a_plan_that_a_later_run_applies(player, site):
    preview = player.run("drain", check=True, **PVE1, **player.hooks())

    assert (preview.changed, preview.hook_calls, site.writes) == (1, [], [])
    assert preview.modules == ["owed_hooks", "host_maintenance"]

    # A fresh plan would not choose this host, so only the saved one can send the VM there.
    plan = preview.stats["berth_plan"]
    move = next(step for step in plan["steps"] if step.get("vm") == "app-1")
    move["to"] = {"pve2": "pve3", "pve3": "pve2"}[move["to"]]
    player.run("drain", **PVE1, berth_plan=plan)

    assert site.guest("app-1").node == move["to"]


def test_each_stage_is_a_change_between_its_hooks(player):
    drain, restore = (player.run(role, **PVE1, **player.hooks()) for role in ("drain", "restore"))

    around = [f"{hook}_move pve1 {vm}" for vm in ("app-1", "dns-1", "gpu-1") for hook in ("before", "after")]
    assert drain.hook_calls == ["before_drain pve1", *around]
    assert (sorted(restore.hook_calls[:-1]), restore.hook_calls[-1]) == (sorted(around), "after_restore pve1")
    assert (drain.changed, restore.changed) == (4, 4)
    assert (drain.lines[-1], restore.lines[-1]) == ("pve1 is drained", "pve1 is in service")


def test_a_blocked_drain_runs_no_hook_and_names_every_blocker(player, site):
    run = player.run("drain", fails="blocked", berth_hosts="pve1", **player.hooks())

    assert ("dns-1: " in run.text, "gpu-1: " in run.text, run.hook_calls, site.writes) == (True, True, [], [])


def test_a_missing_hook_is_found_before_the_site_is_read(player, site):
    run = player.run("drain", fails="invalid_input", **PVE1, berth_after_move="gone.yml")

    assert (
        f"berth_after_move: there is no file 'gone.yml'. A relative path is looked for in {player.folder}" in run.text
    )
    assert site.requests == []


def test_a_playbook_of_berths_own_does_not_pass_for_a_hook(player):
    own = {"playbook_dir": str(ROLES.parent / "playbooks"), "berth_after_move": "restore.yml"}

    assert "there is no file 'restore.yml'" in player.run("drain", fails="invalid_input", **PVE1, **own).text


def test_a_rerun_of_a_restore_that_a_hook_stopped_reaches_the_last_hook(player):
    player.run("drain", berth_hosts="pve3")
    player.run("restore", fails="hook_failed", berth_hosts="pve3", **player.hooks(before_move=failing))

    run = player.run("restore", berth_hosts="pve2,pve3", **player.hooks("after_restore"))

    assert run.hook_calls == ["after_restore pve3"]


@pytest.mark.usefixtures("failback")
def test_a_dry_run_counts_the_switch_of_ha_and_does_not_make_it(player, site):
    run = player.run("drain", check=True, **HA)

    assert (run.lines[-1], run.changed) == ("pve3: then switch on HA maintenance mode", 2)
    assert site.ha.maintenance_wanted == set()


@pytest.mark.usefixtures("failback")
def test_ha_maintenance_is_switched_once_and_only_by_the_last_owner(player, site):
    player.run("drain", **HA)
    again = player.run("drain", **HA, **player.hooks())
    other = player.run("restore", berth_owner="other", **HA)

    assert (again.changed, again.hook_calls, other.changed, site.ha.maintenance) == (0, [], 0, {"pve3"})
    assert "stays cordoned by 'manual'" in "\n".join([other.text, *other.warnings])

    plan = player.run("restore", check=True, **HA).stats["berth_plan"]
    player.run("restore", berth_plan=plan, **HA)

    assert (site.ha.maintenance, site.guest("db-1").node) == (set(), "pve3")


@pytest.mark.usefixtures("failback")
def test_the_wait_for_ha_ends(player):
    player.switch_ha = lambda *_: None

    assert "HA did not switch maintenance mode on for pve3 in 60 s" in player.run("drain", fails="timeout", **HA).text


def test_ha_maintenance_stays_off_after_a_partial_drain(player, site):
    run = player.run("drain", berth_hosts="pve1", berth_all_or_nothing="false", berth_ha_maintenance="true")

    assert (site.guest("app-1").node != "pve1", site.guest("dns-1").node) == (True, "pve1")
    assert "pve1: HA maintenance mode stays off" in run.text
    assert site.ha.maintenance_wanted == set()


def test_ha_maintenance_needs_a_host_that_the_inventory_knows(player):
    run = player.run("drain", check=True, fails="invalid_input", **PVE1, berth_ha_maintenance=True)

    assert "the inventory has no host named pve1" in run.text


def test_a_drain_that_could_not_release_moves_nothing(player, site):
    run = player.run("drain", fails="invalid_input", berth_hosts="pve3", berth_release_hosts="true")

    assert ("has no hosts to allocate or release" in run.text, site.writes) == (True, [])


def test_a_restore_without_returns_leaves_the_vms(player, site):
    Site(player.connection).drain("pve3")

    player.run("restore", berth_hosts="pve3", berth_return_vms="no")

    assert site.guest("db-1").node != "pve3"
