"""`vm_host_select` as a process of its own, with the `file` provider."""

import json
import os
import subprocess
import sys
from pathlib import Path

from ansible_collections.berth.placement.plugins.module_utils import _engine

from .berth import entries, fleet_file

_MODULE = "ansible_collections.berth.placement.plugins.modules.vm_host_select"
# Not resolved, since the collection may be a link to the checkout.
_COLLECTIONS = str(Path(_engine.__file__).parents[6])


def alone(case, folder):
    arguments = _write(folder / "arguments.json", {"ANSIBLE_MODULE_ARGS": _arguments(case, folder)})

    def call():
        return list(json.loads(_run(folder, "-m", _MODULE, arguments))["placements"].items())

    return call


def in_a_playbook(case, folder):
    answer = folder / "placements.json"
    tasks = [
        {"berth.placement.vm_host_select": _arguments(case, folder), "register": "chosen"},
        {"ansible.builtin.copy": {"content": "{{ chosen.placements | to_json }}", "dest": str(answer)}},
    ]
    playbook = _write(folder / "playbook.json", [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])

    def call():
        _run(folder, "-m", "ansible.cli.playbook", playbook)
        return list(json.loads(answer.read_text()).items())

    return call


def _arguments(case, folder):
    fleet = _write(folder / "fleet.json", fleet_file(case))
    return {"provider": "file", "fleet_file": fleet, "vms": entries(case), "policy": {"strategy": case.strategy}}


def _write(path, value):
    path.write_text(json.dumps(value))
    return str(path)


def _run(folder, *arguments):
    # Of the caller's environment, neither a login to a real site nor Ansible's settings may get through.
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "PYTHONPATH": _COLLECTIONS,
        "ANSIBLE_COLLECTIONS_PATH": _COLLECTIONS,
        "ANSIBLE_REMOTE_TMP": str(folder),
    }
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stdout[-500:] + done.stderr[-500:])
    return done.stdout
