"""The rolling_maintenance role, as Ansible runs it. tests/integration/roles has its decisions."""

import json
from pathlib import Path

import pytest
import yaml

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
def test_a_failure_leaves_its_wave_drained_and_stops_the_play_on_every_host(project, site):
    # Extra variables all, which outrank whatever the role hands to `drain` and `restore`.
    variables = {"berth_hosts": "pve1, pve2,pve3", "berth_allow": CONSENTS, "berth_plan": {"version": 1, "steps": []}}
    failing = hooks(project, {"fail": {"msg": "the upgrade broke"}}, done=["pve1"])
    project.add_hosts("one", "two", python="/no/such/python")
    for name in ("step.yml", "keep.yml"):  # named like files of the role's
        project.write(name, [SAY])
    play = {"hosts": "all", "gather_facts": False, "roles": ["berth.placement.rolling_maintenance"]}

    run = project.run([play | {"tasks": [SAY]}], fails=True, berth_ceph_noout="true", **variables, **failing)

    assert project.hook_calls(run) == ["tasks pve2"]
    assert (cordons(site), site.ceph.flags) == ([("pve2", "rolling")], {"noout"})


@pytest.mark.playbook
def test_no_task_runs_on_a_host_that_is_not_empty(project, site):
    def lock_a_guest(line):
        if "Wait until the site can spare" in line:
            site.guest("db-1").config["lock"] = "create"

    variables = {"berth_hosts": "pve3", "berth_all_or_nothing": False, **hooks(project)}

    run = project.run("rolling_maintenance", fails=True, on_line=lock_a_guest, **variables)

    assert ("Why: db-1: it is locked (create)" in run.output, site.migrations) == (True, [])
    assert project.hook_calls(run) == []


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
