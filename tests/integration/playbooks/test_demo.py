"""`make demo`, which is the first thing that a new user runs."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.playbook, pytest.mark.release]

DEMO = Path(__file__).parents[3] / "demo"
SHOWN = {
    "proxmox": "  pve1 | gpu-1 (stopped)\n",
    "maas": "legacy-1: it cannot be moved.",
    "aws": "Done: 1 add_host, 1 cordon, 2 moves\n",
}


@pytest.mark.parametrize("provider", SHOWN)
def test_the_demo_runs_to_its_end(provider):
    command = [sys.executable, DEMO / "run.py", provider]

    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
    assert SHOWN[provider] in done.stdout
