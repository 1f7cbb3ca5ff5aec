"""The drain and restore roles, as Ansible runs them. tests/integration/roles has their decisions."""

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

    drain = project.run([play(role("drain"))], **options)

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

    restore = project.run([play(role("restore"))], **options)
    site.settle()

    assert site.ha.maintenance == set()
    assert site.guest("sticky").node == site.guest("db-1").node == "pve3"
    assert project.hook_calls(restore) == ["before_move pve3 db-1", "after_move pve3 db-1", "after_restore pve3"]


def test_a_hook_may_run_another_role_and_a_variable_may_be_omitted(project, site):
    connection = project.connection | {"ca_path": "{{ no_such_variable | default(omit) }}"}
    project.write("inventory/group_vars/all/site.yml", {"berth_connection": connection})
    vms = [{"name": "for-{{ berth_vm.name }}", "cpu": 1, "memory": "1GiB", "image": "debian-12"}]
    inner = {"include_role": {"name": "berth.placement.provision"}, "vars": {"berth_vms": vms}}
    told = {"debug": {"msg": "<hook {{ berth_drain_result.hosts[0].state }}>"}}
    hooks = {"berth_before_move": project.write("inner.yml", [inner]), **project.hooks("after_move")}

    run = project.run([play(role("drain"), tasks=[told])], berth_hosts="pve3", **hooks)

    assert project.hook_calls(run) == ["after_move pve3 db-1", "drained"]
    assert "pve3" not in (site.guest("db-1").node, site.guest("for-db-1").node)
