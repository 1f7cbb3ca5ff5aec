"""The drain and restore roles, where the molecule scenarios leave off."""

import pytest

pytestmark = pytest.mark.playbook

PVE1 = {"berth_hosts": "pve1", "berth_allow": "restart,shutdown"}


def play(*roles, hosts="localhost", **keywords):
    return {"hosts": hosts, "gather_facts": False, "roles": list(roles), **keywords}


def role(name, **variables):
    return {"role": f"berth.placement.{name}", **variables}


@pytest.fixture
def failback(site):
    """A guest on pve3 that HA moves straight back there."""
    site.add_vm(120, "sticky", "pve3")
    site.add_ha(120)
    site.add_ha_rule("prefer-pve3", "node-affinity", "vm:120", nodes="pve3")
    site.settle()


def test_a_failing_hook_stops_the_drain_and_the_play_on_every_host(project, site):
    # The role must use neither these hosts' Python nor their `become`.
    project.add_hosts("one", "two", python="/no/such/python")
    # The hardest hook to find: named in the inventory, and importing its neighbour.
    project.write("inventory/group_vars/all/hook.yml", {"berth_after_move": "hooks/check.yml"})
    project.write("hooks/check.yml", [{"import_tasks": "health.yml"}])
    project.write("hooks/health.yml", [{"fail": {"msg": "{{ berth_vm.name }} is unwell"}}])
    afterwards = [{"debug": {"msg": "<hook reboot>"}}]
    become = {"become": True, "become_user": "nobody", "become_exe": "/no/such/sudo"}
    plays = [play(role("drain"), hosts="all", tasks=afterwards, **become)]

    run = project.run(plays, fails=True, **PVE1, **project.hooks("before_move"))

    assert "app-1 is unwell" in run.output
    assert project.hook_calls(run) == ["before_move pve1 app-1"]
    assert [migration.vmid for migration in site.migrations] == [100]
    assert site.guest("gpu-1").running


def test_a_blocked_drain_runs_no_hook_and_names_every_blocker(project, site):
    # Without `replace`, the role has no business reading this.
    project.write("inventory/group_vars/all/vms.yml", {"berth_vms": "{{ lookup('file', 'not-at-hand.yml') }}"})

    run = project.run("drain", fails=True, berth_hosts="pve1", **project.hooks())

    assert "dns-1: " in run.output
    assert "gpu-1: " in run.output
    assert project.hook_calls(run) == []
    assert site.writes == []


def test_a_missing_hook_is_found_before_anything_moves(project, site):
    # Berth's own playbook of that name must not pass for the user's file.
    run = project.run("drain", fails=True, **PVE1, berth_after_move="restore.yml")

    assert "berth_after_move: there is no file 'restore.yml'" in run.output
    assert site.writes == []


def test_check_mode_publishes_a_plan_that_a_later_run_applies(project, site):
    preview = project.run("drain", "--check", **PVE1, **project.hooks())

    assert preview.changed
    assert project.hook_calls(preview) == []
    assert site.writes == []

    # A fresh plan would not choose this host, so only the saved one can send the VM there.
    plan = preview.artifacts["berth_plan"]
    move = next(step for step in plan["steps"] if step.get("vm") == "app-1")
    move["to"] = {"pve2": "pve3", "pve3": "pve2"}[move["to"]]
    applied = project.run("drain", **PVE1, berth_plan=plan)

    assert site.guest("app-1").node == move["to"]
    assert applied.artifacts == {"berth_plan": {}}


def test_the_check_mode_keyword_is_a_dry_run_too(project, site):
    run = project.run([play(role("drain"), check_mode=True)], **PVE1, **project.hooks())

    assert run.artifacts["berth_plan"]["steps"]
    assert project.hook_calls(run) == []
    assert site.writes == []


@pytest.mark.usefixtures("failback")
def test_ha_maintenance_takes_a_failback_guest_away_and_back(project, site):
    project.add_hosts("pve3")
    # As a survey sends them.
    answers = {"berth_hosts": "pve3", "berth_allow": "", "berth_ha_maintenance": "true", "berth_wait_timeout": "60"}
    options = answers | project.hooks()

    # The second drain has nothing to do, so it adds no call.
    drain = project.run([play(role("drain")), play(role("drain"))], **options)

    assert site.ha.maintenance == {"pve3"}
    assert [guest.name for guest in site.guests.values() if guest.node == "pve3"] == []
    assert drain.output.count("Ask HA to switch") == 1
    assert project.hook_calls(drain) == [
        "before_drain pve3",
        "before_move pve3 db-1",
        "after_move pve3 db-1",
        "before_move pve3 sticky",
        "after_move pve3 sticky",
    ]

    # The first restore is somebody else's, and must leave HA's mode alone.
    restore = project.run([play(role("restore", berth_owner="other")), play(role("restore"))], **options)
    site.settle()

    assert site.ha.maintenance == set()
    assert site.guest("sticky").node == site.guest("db-1").node == "pve3"
    assert project.hook_calls(restore) == ["before_move pve3 db-1", "after_move pve3 db-1", "after_restore pve3"]
    assert restore.output.rindex("stays cordoned by 'manual'") < restore.output.index("Ask HA to switch")


def test_ha_maintenance_stays_off_after_a_partial_drain(project, site):
    run = project.run("drain", berth_hosts="pve1", berth_all_or_nothing="false", berth_ha_maintenance="true")

    assert site.guest("app-1").node != "pve1"
    assert site.guest("dns-1").node == "pve1"
    assert "pve1: HA maintenance mode stays off" in run.output
    assert site.ha.maintenance_wanted == set()


def test_ha_maintenance_needs_a_host_that_the_inventory_knows(project):
    # --check, so that this test cannot try to log in anywhere even if the guard breaks.
    run = project.run("drain", "--check", fails=True, **PVE1, berth_ha_maintenance=True)

    assert "the inventory has no host named pve1" in run.output
