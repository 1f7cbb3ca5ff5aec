"""The lab as a process of its own."""

import json
import subprocess
import sys
import time
from pathlib import Path

import lab
from lab.maas.client import Client


def test_the_process_announces_itself_and_ends(tmp_path):
    state_file = tmp_path / "lab.json"
    command = [sys.executable, "-m", "lab.maas", "--site", "busy", "--state-file", state_file, "--max-seconds", "60"]
    with subprocess.Popen(command, cwd=Path(lab.__file__).parent.parent) as process:
        while process.poll() is None and not state_file.exists():
            time.sleep(0.01)
        state = json.loads(state_file.read_text())
        nobody = Client(state["url"], None)
        user = Client(state["url"], state["token"]).get("users/", op="whoami").body
        snapshot = nobody.get("/MAAS/lab/state").body
        nobody.post("/lab/quit")
        assert (process.wait(30), state["pid"]) == (0, process.pid)
    assert (user["is_superuser"], snapshot["vms"]["legacy-2"]["host"], snapshot["writes"]) == (True, "lxd-host-2", 0)
