"""A provider is one new file and one entry in the registry. This adds both to a copy of Berth, and runs Ansible."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

TABLE = "PROVIDERS: Mapping[str, Entry] = {\n"
REGISTERED = f"""\
def _folder() -> Adapter:
    from . import folder

    return folder


{TABLE}\
    "folder": Entry(_folder, options={{"folder": {{"type": "path"}}}}, variables=("FOLDER_",)),
"""

WEB = {"name": "web", "count": 2, "cpu": 2, "memory": "6GiB", "anti_affinity": "web", "folder": {"note": "ours"}}
TASKS = {
    "select": ("vm_host_select", {"vms": [WEB]}),
    "provision": ("vm", {"vms": [WEB]}),
    "again": ("vm", {"vms": [WEB]}),
    "drain": ("host_maintenance", {"hosts": ["a"], "state": "drained"}),
    "drained": ("fleet_info", {}),
    "restore": ("host_maintenance", {"hosts": ["a"], "state": "in_service"}),
    "restored": ("fleet_info", {}),
}


def install(folder):
    collection = folder / "ansible_collections" / "berth" / "placement"
    for part in ("plugins", "meta"):
        shutil.copytree(ROOT / part, collection / part)
    providers = collection / "plugins" / "module_utils" / "_providers"
    shutil.copy(HERE / "folder_provider.py", providers / "folder.py")
    registry = providers / "registry.py"
    registry.write_text(registry.read_text().replace(TABLE, REGISTERED))


def make_site(site):
    """Three hosts with room, and a small one that somebody else's VM overfills."""
    for kind in ("hosts", "vms", "records"):
        (site / kind).mkdir(parents=True)
    for name, memory in {"a": "16GiB", "b": "16GiB", "c": "12GiB", "small": "2GiB"}.items():
        (site / "hosts" / name).write_text(json.dumps({"cpu": 8, "memory": memory}))
    (site / "vms" / "old").write_text(json.dumps({"vm": {"host": "small", "cpu": 1, "memory": "3GiB"}}))


def play(folder, site):
    tasks = [{f"berth.placement.{module}": options, "register": name} for name, (module, options) in TASKS.items()]
    results = "{{ dict(" + ", ".join(f"{name}={name}" for name in TASKS) + ") | to_json }}"
    tasks.append({"copy": {"content": results, "dest": str(folder / "results.json")}})
    defaults = {"group/berth.placement.all": {"provider": "folder"}}
    plays = [{"hosts": "localhost", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}]
    (folder / "site.yml").write_text(json.dumps(plays))
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "BERTH_"))} | {
        "ANSIBLE_COLLECTIONS_PATH": str(folder),
        "ANSIBLE_HOME": str(folder / ".ansible"),
        "ANSIBLE_PIPELINING": "true",
        "FOLDER_PATH": str(site),
    }
    command = [Path(sys.executable).with_name("ansible-playbook"), "site.yml"]
    subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=True)
    return json.loads((folder / "results.json").read_text())


def homes(result):
    return {vm["name"]: vm["host"] for vm in result["fleet"]["vms"]}


def cordoned(result):
    return [host["name"] for host in result["fleet"]["hosts"] if host["cordoned"]]


@pytest.mark.playbook
def test_one_file_and_one_entry_make_a_provider(tmp_path):
    site = tmp_path / "site"
    install(tmp_path)
    make_site(site)

    results = play(tmp_path, site)

    assert [name for name in TASKS if results[name]["changed"]] == ["provision", "drain", "restore"]
    chosen = {step["vm"]: step["host"] for step in results["select"]["plan"]["steps"]}
    assert sorted(chosen.values()) == ["a", "b"]
    moved = {name: "c" if host == "a" else host for name, host in chosen.items()}
    assert (homes(results["drained"]), cordoned(results["drained"])) == (moved | {"old": "small"}, ["a"])
    assert (homes(results["restored"]), cordoned(results["restored"])) == (chosen | {"old": "small"}, [])
    # While `a` is away, the two that must stay apart have no third host.
    assert [results[name]["failover"]["at_risk"] for name in ("drained", "restored")] == [["b", "c"], []]
    assert [one["hosts"] for one in results["restored"]["violations"]] == [["small"]]
    assert [json.loads((site / "vms" / name).read_text())["note"] for name in chosen] == ["ours", "ours"]
    assert [path.name for path in (site / "records").iterdir() if not path.name.startswith("lease-")] == []
