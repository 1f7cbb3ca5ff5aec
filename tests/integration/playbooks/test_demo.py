"""`make demo`, which is the first thing that a new user runs."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.playbook

DEMO = Path(__file__).parents[3] / "demo"
SHOWN = {
    "proxmox": "  pve1 | gpu-1 (stopped)\n",
    "maas": "legacy-1: it cannot be moved.",
    "aws": "Done: 1 add_host, 1 cordon, 2 moves\n",
}


def output_of(provider):
    command = [sys.executable, DEMO / "run.py", provider]

    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.release
@pytest.mark.parametrize("provider", SHOWN)
def test_the_demo_runs_to_its_end(provider):
    assert SHOWN[provider] in output_of(provider)


@pytest.mark.usefixtures("lxd_daemon")
def test_the_demo_of_lxd_runs_on_the_real_cluster():
    assert "  m1 (16 GiB) | \n" in output_of("lxd")
