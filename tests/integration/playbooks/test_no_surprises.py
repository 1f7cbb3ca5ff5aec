"""A hurried operator's commands, through the real playbooks. tests/unit/roles has the other cases of each kind."""

from pathlib import Path

import pytest
from integration.playbooks.test_inventory import LOCAL, PLUGIN, bare

import lab.proxmox
from lab.proxmox.sites import ceph_site
from support.modules import Site, entry

pytestmark = pytest.mark.playbook

ROLES = sorted(path.parents[1].name for path in (Path(__file__).parents[3] / "roles").glob("*/meta/argument_specs.yml"))


def play(*tasks, **keywords):
    return [{"hosts": "localhost", "gather_facts": False, "tasks": list(tasks), **keywords}]


def role(name, **variables):
    return {"include_role": {"name": f"berth.placement.{name}", "rolespec_validate": False}, "vars": variables}


def rescued(task):
    return {"block": [task], "rescue": [{"debug": {"msg": "<hook {{ ansible_failed_result.msg }}>"}}]}


def test_deprovision_deletes_only_what_is_named(project, site):
    entries = [entry("web", count=2), entry("scratch")]
    Site(project.connection).provision(*entries, entry("stray"))
    project.write("inventory/group_vars/all/vms.yml", {"berth_vms": entries})
    before, writes = {guest.name for guest in site.guests.values()}, len(site.writes)

    mistyped = project.run("deprovision", fails=True, berth_vm="scratch")
    refused = project.run(play(rescued(role("deprovision")), rescued(role("deprovision", berth_delete="scrach"))))

    assert "berth_vm: no role takes this variable" in mistyped.output
    assert ("web: web-1, web-2" in refused.output, "did you mean 'scratch'?" in refused.output) == (True, True)
    assert len(site.writes) == writes

    twice = project.run(play(role("deprovision"), role("deprovision")), berth_delete="scratch,stray")

    assert before - {guest.name for guest in site.guests.values()} == {"scratch", "stray"}
    assert (twice.changed, twice.output.count("There is no VM named stray")) == (1, 1)


def test_every_role_refuses_an_unknown_variable_from_any_source(project, site):
    project.write("inventory/group_vars/all/typo.yml", {"berth_polcy": {}})
    own = {"debug": {}, "register": "berth_mine"}

    run = project.run(play(own, *(rescued(role(name)) for name in ROLES), vars={"berth_alow": []}), berth_host="pve1")

    named = [[line.partition(":")[0] for line in said.split("\\n")] for said in project.hook_calls(run)]
    assert named == [["berth_alow", "berth_host", "berth_polcy"]] * len(ROLES)
    assert site.requests == []


def test_a_roles_messages_name_its_variables_and_a_modules_its_options(project):
    module = {"berth.placement.host_maintenance": {**project.connection, "hosts": "pve1", "state": "drained"}}
    partial = {"block": [role("drain", berth_all_or_nothing=False)], "check_mode": True}
    tasks = [rescued(role("drain")), partial, role("report"), {"debug": {"msg": "<end>"}}, rescued(module)]

    run = project.run(play(*tasks), berth_hosts="pve1")

    roles, _, rest = run.output.partition("<end>")
    page = (project.folder / "berth-report.html").read_text()
    for text in (roles, str(run.artifacts), page, roles.partition("[WARNING]")[2]):
        assert ("`berth_allow: [restart]`" in text, "`allow: [restart]`" in text) == (True, False)
    assert "`allow: [restart]`" in rest


def test_hooks_reach_the_host_of_the_cluster_that_is_drained(project, site):
    project = bare(project.folder, project.connection)
    first = ceph_site()
    first.name = "first"
    said = "{{ berth_host }} {{ berth_host_name }} {{ berth_vm.inventory_name | default('') }}"
    hook = project.write("say.yml", [{"debug": {"msg": f"<hook {said}>"}}])
    names = ("maintenance_tasks", "done_check", "before_drain", "before_move", "after_restore")
    variables = {f"berth_{name}": hook for name in names} | {"berth_hosts": "pve3", "berth_stable_for": 0}
    variables["berth_connection"], variables["berth_policy"] = project.connection, {}

    with lab.proxmox.Server(first) as server:
        login = {"provider": "proxmox", "api_url": server.url, "api_token": first.token}
        one = project.write("a.berth.yml", PLUGIN | login | {"compose": LOCAL})
        other = project.write("b.berth.yml", PLUGIN | project.connection | {"compose": LOCAL, "host_prefix": "b-"})
        moving = {"vm_overrides": [{"name": "db-1", "move": "auto"}]}
        rebalance = role("rebalance", berth_must_move="db-1", berth_policy=moving)
        tasks = [rescued(one) for one in (role("drain"), role("rolling_maintenance"), rebalance)]
        refused = project.run(play(*tasks, vars=variables), "-i", one)

        assert ["pve3 may be another machine" in said for said in project.hook_calls(refused)] == [True] * 3
        assert site.writes == []

        run = project.run("rolling_maintenance", "-i", one, "-i", other, **variables)

    host, guest = "b-pve3 pve3", "b-pve3 pve3 b-db-1"
    assert project.hook_calls(run) == [host, host, guest, host, guest, host]
    fingerprint = Site(project.connection).call("fleet_info")["fleet"]["site"]
    assert all(fingerprint in line for line in run.output.splitlines() if line.startswith("Site: "))
    assert run.output.partition("Show the waves")[2].splitlines()[1].startswith("Site: ")
    assert first.writes == []


def test_the_shrink_window_reaches_the_module_and_its_fault_names_the_variable(project):
    run = project.run("autoscale", fails=True, berth_shrink_window="soon")

    assert "\nberth_shrink_window: 'soon' is not accepted" in run.output
