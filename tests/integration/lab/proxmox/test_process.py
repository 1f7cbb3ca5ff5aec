"""The lab as a process of its own, and the stand-in for ha-manager."""

import json
import os
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

import pytest

import lab

TESTS = Path(lab.__file__).parent.parent


def ha_manager(url, *arguments):
    command = [TESTS / "lab/proxmox/bin/ha-manager", *arguments]
    return subprocess.run(command, env=os.environ | {"BERTH_LAB_URL": url}, capture_output=True, text=True, timeout=30)


def ask(url, method, path):
    connection = HTTPConnection(url.removeprefix("http://"), timeout=10)
    connection.request(method, path)
    reply = json.load(connection.getresponse())
    connection.close()
    return reply


@pytest.mark.parametrize("ending", ["quit", "signal", "deadline"])
def test_the_process_announces_itself_and_ends(tmp_path, ending):
    state_file = tmp_path / "lab.json"
    seconds = "0.1" if ending == "deadline" else "60"
    command = [sys.executable, "-m", "lab.proxmox", "--state-file", state_file, "--max-seconds", seconds]
    with subprocess.Popen(command, cwd=TESTS) as process:
        while process.poll() is None and not state_file.exists():
            time.sleep(0.01)
        state = json.loads(state_file.read_text())
        if ending == "quit":
            assert ask(state["url"], "GET", "/lab/state")["guests"]["app-1"]["node"] == "pve1"
            ask(state["url"], "POST", "/lab/quit")
        elif ending == "signal":
            process.terminate()
        assert (process.wait(30), state["pid"]) == (0, process.pid)


def test_ha_manager_switches_maintenance(site, api):
    for action, expected in (("enable", True), ("disable", False)):
        assert ha_manager(api.server.url, "crm-command", "node-maintenance", action, "pve1").returncode == 0
        site.settle()
        assert ask(api.server.url, "GET", "/lab/state")["nodes"]["pve1"]["maintenance"] is expected


def test_ha_manager_refuses_anything_else(api):
    enable = ("crm-command", "node-maintenance", "enable")
    for result, complaint in (
        (ha_manager(api.server.url, "status"), "usage"),
        (ha_manager(api.server.url, *enable, "pve9"), "no such cluster node"),
        (ha_manager("", *enable, "pve1"), "BERTH_LAB_URL"),
    ):
        assert (result.returncode, complaint in result.stderr) == (1, True)
