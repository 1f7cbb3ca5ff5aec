"""A module that runs in place and one that Ansible packs behave alike, on this ansible-core and on the oldest."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from integration.playbooks.conftest import Project

import lab.proxmox
from lab.proxmox.sites import ceph_site
from support.fleets import host, new, site, vm

pytestmark = pytest.mark.playbook

ROOT = Path(__file__).parents[2]
CORES = [Path(sys.executable).parent, pytest.param(ROOT / ".venv/oldest/bin", marks=pytest.mark.release)]
FLEET = site([host("h1", zone="a"), host("h2", zone="a")], [vm("db", "h1")])
SECRET = "join-token-5f1c9a"
AWKWARD = 'é """ \\" \\ \'\'\' {{ 6 * 7 }} <<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>\\'
DRAIN = {"provider": "file", "fleet_file": "fleet.json", "hosts": ["h1"], "state": "drained"}


class Playbook:
    """Each task is run once for each way, which is a mapping of further keywords."""

    def __init__(self, folder, programs, connection):
        (collections := folder / "collections/ansible_collections/berth").mkdir(parents=True)
        (collections / "placement").symlink_to(ROOT)
        (folder / "fleet.json").write_text(json.dumps(FLEET))
        self.project = Project(folder, connection, ANSIBLE_COLLECTIONS_PATH=str(folder / "collections"))
        self.programs = programs
        # Another name for the controller's Python is another interpreter, as far as anyone can tell.
        self.packed = {"vars": {"ansible_python_interpreter": "{{ ansible_playbook_python | dirname }}/./python"}}

    def run(self, tasks):
        """For each task: whether it ran in place, what was shown meanwhile, and its result."""
        named = [{"name": f"t{n}", "register": f"t{n}", "ignore_errors": True, **task} for n, task in enumerate(tasks)]
        results = "{{ [" + ", ".join(task["register"] for task in named) + "] | to_json }} "
        keep = {"name": "keep", "copy": {"content": results, "dest": str(self.project.folder / "results.json")}}
        self.project.write("plays/site.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": [*named, keep]}])
        (self.project.folder / "plays/json.py").write_text("raise SystemExit('not a library')")
        output = subprocess.run(
            [self.programs / "python", self.programs / "ansible-playbook", "plays/site.yml", "-vvv"],
            cwd=self.project.folder,
            env=self.project.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        ).stdout
        print(output)
        shown = re.split(r"^TASK \[.*", output, flags=re.MULTILINE)[1:-1]
        results = json.loads((self.project.folder / "results.json").read_text())
        return [("berth_in_place.py" in text, text, result) for text, result in zip(shown, results, strict=True)]


@pytest.fixture(params=CORES, ids=["current", "oldest"])
def playbook(request, tmp_path):
    cluster = ceph_site(task_seconds=0.005)
    with lab.proxmox.Server(cluster) as server:
        yield Playbook(
            tmp_path, request.param, {"provider": "proxmox", "api_url": server.url, "api_token": cluster.token}
        )


def test_both_ways_give_the_same_result(playbook):
    (playbook.project.folder / "awkward.txt").write_text(AWKWARD)
    playbook.project.write("inventory/group_vars/all/secret.yml", {"secret": SECRET})
    entries = [new("web", user_data="{{ secret }}"), new(10)]
    create = {"fleet_file": "fleet.json", "vms": entries, "api_password": "{{ secret }}", "concurrency": None}
    reason = "{{ lookup('file', '../awkward.txt') }}"
    preview = {"check_mode": True, "diff": True}
    tasks = [
        {"berth.placement.vm": create, "environment": {"BERTH_PROVIDER": "file"}, **preview},
        {"host_maintenance": {**DRAIN, "reason": reason}, "collections": ["berth.placement"], **preview},
        {"berth.placement.vm": {**create, "provider": "file", "colour": "{{ secret }}"}},
        {"berth.placement.vm": {**create, "provider": "file"}, "no_log": True},
    ]

    runs = playbook.run([{**task, **way} for task in tasks for way in ({}, playbook.packed)])

    assert [in_place for in_place, _, _ in runs] == [True, False] * len(tasks)
    assert [result for _, _, result in runs[::2]] == [result for _, _, result in runs[1::2]]
    assert not any(SECRET in shown for _, shown, _ in runs)
    created, drained, refused, _ = (result for _, _, result in runs[::2])
    assert json.dumps(AWKWARD, ensure_ascii=False) in runs[2][1]  # as the module echoes it
    assert (created["changed"], "web" in str(created["diff"])) == (True, True)
    assert "the name came as the number 10" in str(created["warnings"])
    assert drained["changed"]
    assert "Unsupported parameters for (berth.placement.vm) module: colour" in refused["msg"]


def test_progress_is_shown_both_ways(playbook):
    cordon = {**playbook.project.connection, "state": "cordoned"}
    ways = {"pve1": {}, "pve2": playbook.packed}

    runs = playbook.run(
        [{"berth.placement.host_maintenance": {**cordon, "hosts": name}, **ways[name]} for name in ways]
    )

    assert [in_place for in_place, _, _ in runs] == [True, False]
    first, second = (re.findall(r"^\[\d+/\d+\].*", shown, re.MULTILINE) for _, shown, _ in runs)
    assert len(first) == len(second) > 0


def test_only_a_plain_task_of_the_controllers_python_runs_in_place(playbook):
    playbook.project.add_hosts("other", python=f"{playbook.programs}/./python")
    ways = [
        {"delegate_to": "localhost"},
        {"delegate_to": "other"},
        {"async": 300, "poll": 1},
        # Ansible does not call `su` to become the user that it already is.
        {"become": True, "become_method": "su", "become_user": "{{ lookup('pipe', 'id -un') }}"},
    ]
    task = {"berth.placement.fleet_info": {"provider": "file", "fleet_file": "fleet.json"}}

    runs = playbook.run([{**task, **way} for way in ways])

    assert [in_place for in_place, _, _ in runs] == [True, False, False, False]
    assert [result["summary"] for _, _, result in runs] == [runs[0][2]["summary"]] * len(ways)
    assert not any(result["failed"] for _, _, result in runs)


def test_bytecode_is_kept_outside_an_installed_collection(playbook):
    installed = playbook.project.folder / "collections/ansible_collections/berth/placement"
    installed.unlink()
    for part in ("plugins", "meta"):
        shutil.copytree(ROOT / part, installed / part, ignore=shutil.ignore_patterns("__pycache__"))
    (installed / "MANIFEST.json").write_text('{"collection_info": {"version": "1.0.0"}}')
    playbook.project.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    [(in_place, _, result)] = playbook.run([{"berth.placement.host_maintenance": DRAIN, "check_mode": True}])

    assert (in_place, result["changed"], list(installed.rglob("runner.*.pyc"))) == (True, True, [])
    assert list((playbook.project.folder / ".ansible/berth/bytecode").rglob("runner.*.pyc"))
