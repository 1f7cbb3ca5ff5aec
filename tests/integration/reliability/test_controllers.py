"""Real ansible-playbook: what becomes of a module when that is ended, and two rolling roles at once."""

import json
import os
import subprocess
import sys
from pathlib import Path
from signal import SIG_IGN, SIGHUP, SIGINT, SIGKILL, SIGTERM, getsignal, signal

import pytest
from integration.playbooks.conftest import Project

from support.arenas import Proxmox
from support.soak import SOAK
from support.workers import PATIENCE, until

pytestmark = [pytest.mark.playbook, pytest.mark.soak]


@pytest.fixture
def arena():
    with Proxmox() as arena:
        arena.add("a", "pve1")
        arena.add("b", "pve1")
        yield arena


def launch(arena, project, playbook, **variables):
    """In a process group of its own, as under a terminal or ansible-runner."""
    # Under nohup or in the background these are ignored. A child inherits that, but not a handler that does nothing.
    for number in (SIGINT, SIGHUP):
        if getsignal(number) == SIG_IGN:
            arena.callback(signal, number, signal(number, lambda *_: None))
    command = [Path(sys.executable).with_name("ansible-playbook"), playbook, "-e", json.dumps(variables)]
    options = {"cwd": project.folder, "env": project.environment, "stdin": subprocess.DEVNULL}
    process = arena.enter_context(subprocess.Popen(command, start_new_session=True, **options))
    arena.callback(process.kill)
    return process


ENDINGS = {
    "ansible-runner cancels": lambda pid: os.killpg(pid, SIGKILL),
    "Ctrl-C": lambda pid: os.killpg(pid, SIGINT),
    "kill": lambda pid: os.kill(pid, SIGTERM),
    "hang-up": lambda pid: os.kill(pid, SIGHUP),
    "kill -9": lambda pid: os.kill(pid, SIGKILL),
}


def drain_until_it_migrates(arena, folder, **task):
    door, migration = arena.door(), arena.state.faults.hold_task("qmigrate")
    project = Project(folder, {**arena.connection, "api_url": door.address})
    drain = {**project.connection, "hosts": ["pve1"], "state": "drained", "concurrency": 1}
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [{"berth.placement.host_maintenance": drain, **task}]}
    controller = launch(arena, project, project.write("site.yml", [play]))
    until(migration.reached.is_set)
    return controller, door, migration


# A module runs in place only under the very path of the controller's Python.
WAYS = {"in place": {}, "packed": {"ansible_python_interpreter": "{{ ansible_playbook_python | dirname }}/./python"}}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ending", ENDINGS if SOAK else ["ansible-runner cancels"])
def test_a_module_does_not_carry_on_without_its_controller(arena, tmp_path, ending, way):
    controller, door, migration = drain_until_it_migrates(arena, tmp_path, no_log=ending == "kill -9", vars=WAYS[way])
    written = list(door.writes)

    ENDINGS[ending](controller.pid)

    until(lambda: arena.lease["released"])
    migration.release()
    assert controller.wait(PATIENCE) != 0
    assert [one.host == "pve1" for one in arena.settled()] == [False, True]
    arena.run("host_maintenance", {"hosts": ["pve1"], "state": "drained", "lease_wait": 0})
    assert (door.writes, arena.records("intent"), arena.faults) == (written, {}, [])


@pytest.mark.skipif(not SOAK, reason="part of `make soak`")
def test_a_module_under_async_outlives_its_playbook(arena, tmp_path):
    controller, _, migration = drain_until_it_migrates(arena, tmp_path, **{"async": PATIENCE, "poll": 0})

    assert controller.wait(PATIENCE) == 0
    migration.release()

    until(lambda: arena.lease["released"])
    assert [one.host == "pve1" for one in arena.settled()] == [False, False]


@pytest.mark.skipif(not SOAK, reason="part of `make soak`")
def test_two_rolling_roles_keep_the_quorum_and_each_others_cordons(arena, tmp_path):
    """The first stays in its tasks on pve1 while the second tries pve2, and then gets through pve1."""

    def drained():
        return sorted((cordon["host"], cordon["owner"]) for cordon in arena.records("cordon").values())

    arena.checks.append(lambda _: ["quorum lost"] * (len({host for host, _ in drained()}) > 1))
    project = Project(tmp_path, {**arena.connection, "api_url": arena.door().address})
    entered, leave = tmp_path / "entered", tmp_path / "leave"
    staying = [{"command": f"touch {entered}"}, {"wait_for": {"path": str(leave), "timeout": 3 * PATIENCE}}]
    arena.callback(leave.touch)

    def roll(owner, host, tasks):
        hook = project.write(f"{owner}.yml", [{**task, "delegate_to": "localhost"} for task in tasks])
        variables = {"berth_owner": owner, "berth_hosts": host, "berth_maintenance_tasks": hook, "berth_stable_for": 0}
        return launch(arena, project, "berth.placement.rolling_maintenance", **variables)

    first = roll("first", "pve1", staying)
    until(entered.exists)
    assert [roll("second", host, [{"debug": {}}]).wait(PATIENCE) for host in ("pve2", "pve1")] == [2, 0]
    assert drained() == [("pve1", "first")]
    leave.touch()

    assert first.wait(PATIENCE) == 0
    assert (drained(), {one.host for one in arena.settled()}, arena.faults) == ([], {"pve1"}, [])
