"""Modules and playbooks as whole processes. A function here writes the input, and returns the call to be timed."""

import json
import os
import resource
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ansible_collections.berth.placement.plugins.module_utils import _engine

# Not resolved, since the collection may be a link to the checkout.
_COLLECTIONS = str(Path(_engine.__file__).parents[6])


@dataclass(frozen=True)
class Finished:
    output: str
    cpu_seconds: float  # its own, and that of every process that it waited for


def module(folder, name, *, fails=False, **arguments):
    path = write(folder / "arguments.json", {"ANSIBLE_MODULE_ARGS": arguments})
    return partial(_run, folder, int(fails), f"ansible_collections.berth.placement.plugins.modules.{name}", path)


def playbook(folder, name, *flags, **variables):
    path = write(folder / f"{Path(name).name}-variables.json", variables)
    return partial(_run, folder, 0, "ansible.cli.playbook", name, "-e", f"@{path}", *flags)


def play(path, *tasks):
    """Writes a playbook of these tasks."""
    return write(path, [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])


def write(path, value):
    path.write_text(json.dumps(value))
    return str(path)


def least_cpu(runs, rounds):
    """The cpu time of each run at its best. They take turns, so that a busy spell is not held against one alone."""
    times = [[run().cpu_seconds for run in runs] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def _run(folder, status, *arguments):
    # Of the caller's environment, neither a login to a real site nor Ansible's settings may get through.
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "PYTHONPATH": _COLLECTIONS,
        "ANSIBLE_COLLECTIONS_PATH": _COLLECTIONS,
        "ANSIBLE_REMOTE_TMP": str(folder),
    }
    command, before = [sys.executable, "-m", *arguments], _cpu_of_children()
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(done.stdout[-1000:] + done.stderr[-500:])
    return Finished(done.stdout, _cpu_of_children() - before)


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
