"""The rolling_maintenance role, where its molecule scenario leaves off."""

import json
from pathlib import Path

import pytest
import yaml

from support.modules import Site

ROLES = Path(__file__).parents[3] / "roles"
# In pieces, since Ansible quotes the lines around a task that fails.
SAY = {"debug": {"msg": "{{ '<' }}hook tasks {{ berth_host | default('') }}>"}}
CONSENTS = ["restart", "shutdown"]


def cordons(site):
    records = (json.loads(pool.comment) for name, pool in site.pools.items() if name.startswith("berth/cordon-"))
    return sorted((record["host"], record["owner"]) for record in records)


def hooks(project, *tasks, done=()):
    # It says nothing of the other hosts, which must not inherit the answer.
    check = {"set_fact": {"berth_host_done": True}, "when": f"berth_host in {list(done)}"}
    return {
        "berth_maintenance_tasks": project.write("tasks.yml", [SAY, *tasks]),
        "berth_done_check": project.write("done.yml", [check]),
        "berth_stable_for": 0,
    }


@pytest.mark.playbook
def test_a_failure_leaves_its_wave_drained_and_a_rerun_starts_there(project, site):
    # Extra variables all, which outrank whatever the role hands to `drain` and `restore`.
    variables = {"berth_hosts": "pve1, pve2,pve3", "berth_allow": CONSENTS, "berth_plan": {"version": 1, "steps": []}}
    failing = hooks(project, {"fail": {"msg": "the upgrade broke"}}, done=["pve1"])
    project.add_hosts("one", "two", python="/no/such/python")
    for name in ("health.yml", "restore.yml"):  # named like files of the role's
        project.write(name, [SAY])
    play = {"hosts": "all", "gather_facts": False, "roles": ["berth.placement.rolling_maintenance"]}

    run = project.run([play | {"tasks": [SAY]}], fails=True, berth_ceph_noout="true", **variables, **failing)

    assert project.hook_calls(run) == ["tasks pve2"]
    assert (cordons(site), site.ceph.flags) == ([("pve2", "rolling")], {"noout"})

    # The node is down and Ceph degraded, until the tasks put that right.
    site.set_online("pve2", False)
    repair = {"uri": {"url": project.connection["api_url"] + "/lab/reboot?node={{ berth_host }}", "method": "POST"}}

    run = project.run(
        "rolling_maintenance", berth_resume_wait=0, **variables, **hooks(project, repair, done=["pve1", "pve3"])
    )

    assert project.hook_calls(run) == ["tasks pve2"]
    assert (cordons(site), site.ceph.flags) == ([], set())
    assert [site.guest(name).node for name in ("app-2", "dns-2")] == ["pve2", "pve2"]


@pytest.mark.playbook
def test_hosts_that_are_done_are_only_restored(project, site):
    modules = Site(project.connection)
    modules.drain("pve1", owner="rolling", allow=CONSENTS)
    site.faults.fail_task("qmstart", vmid=110)
    modules.restore("pve1", owner="rolling", fails="task_failed")
    modules.drain("pve3", owner="rolling", allow=CONSENTS)
    modules.cordon("pve2")
    modules.call("site_health", owner="rolling", noout=True)

    mistyped = {"vm_overrides": [{"tag": "databse", "move": "never"}]}  # which must not keep service away

    run = project.run("rolling_maintenance", berth_policy=mistyped, **hooks(project, done=["pve1", "pve2", "pve3"]))

    assert project.hook_calls(run) == []
    assert (cordons(site), site.ceph.flags) == ([("pve2", "manual")], set())
    assert site.guest("gpu-1").running
    assert site.guest("db-1").node == "pve3"


@pytest.mark.playbook
def test_no_task_runs_on_a_host_that_is_not_empty(project, site):
    def lock_a_guest(line):
        if "Wait until the site can spare" in line:
            site.guest("db-1").config["lock"] = "backup"

    variables = {"berth_hosts": "pve3", "berth_all_or_nothing": False, **hooks(project)}

    run = project.run("rolling_maintenance", fails=True, on_line=lock_a_guest, **variables)

    assert "The drain of pve3 is incomplete" in run.output
    assert project.hook_calls(run) == []


@pytest.mark.playbook
def test_check_mode_shows_the_waves_and_runs_no_hook(project, site):
    site.ceph.warnings = {"SLOW_OPS": "slow"}
    variables = hooks(project) | {"berth_done_check": "tasks.yml", "berth_allow": CONSENTS, "berth_ceph_noout": True}

    run = project.run("rolling_maintenance", "--check", **variables)

    shown = run.output.partition("Show the waves")[2]
    assert [text for text in ("pve1", "pve2", "pve3", "Would wait for Ceph's SLOW_OPS") if text not in shown] == []
    assert project.hook_calls(run) == []
    assert site.writes == []


def test_the_spec_the_readme_and_the_nested_roles_agree_with_the_defaults():
    def read(path):
        return yaml.safe_load((ROLES / path).read_text())

    options = read("rolling_maintenance/meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    own = read("rolling_maintenance/defaults/main.yml")
    defaults = read("common/defaults/main.yml") | own | {"berth_hosts": None}
    nested = read("drain/defaults/main.yml") | read("restore/defaults/main.yml")
    readmes = "".join((ROLES / role / "README.md").read_text() for role in ("rolling_maintenance", "common"))

    assert {name: option.get("default") for name, option in options.items()} == {
        name: value for name, value in defaults.items() if name not in ("berth_plan", "berth_stale_plan")
    }
    assert [name for name in options if f"`{name}`" not in readmes] == []
    assert [name for name in own if nested.get(name, own[name]) != own[name]] == ["berth_owner"]
