"""The real cluster is what it claims to be, has no way out, and leaves nothing behind however its owner ends."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lab.lxd.real import cgroups, keeper
from lab.lxd.real.cluster import TESTS

OWNER = """
import sys
from lab.lxd.real import RealCluster
with RealCluster(clustered=False) as cluster:
    cluster.add_vm("web", None)
    print(cluster.folder, cluster.keeper.pid, flush=True)
    sys.stdin.read()
"""


def processes_of(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if folder.name in (process / "cgroup").read_text():
                found.append(process)
        except OSError:
            continue
    return found


def traces_of(folder):
    places = [folder, *(hierarchy.ours / folder.name for hierarchy in cgroups.hierarchies())]
    mounts = [line for line in Path("/proc/self/mounts").read_text().splitlines() if folder.name in line]
    return [*filter(Path.exists, places), *mounts, *processes_of(folder)]


def eventually_empty(look):
    deadline = time.monotonic() + 120
    while (left := look()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return left == []


def test_members_have_their_own_sizes(real_lxd):
    resources = {name: real_lxd.api.get("resources", target=name) for name in real_lxd.members}

    sizes = {name: (found["cpu"]["total"], found["memory"]["total"] >> 30) for name, found in resources.items()}
    assert sizes == {"m1": (8, 16), "m2": (4, 8), "m3": (2, 4)}


def test_no_process_of_the_cluster_has_a_way_out(real_lxd):
    daemons = [process for process in processes_of(real_lxd.folder) if (process / "comm").read_text() == "lxd\n"]

    assert len(daemons) >= 3
    for daemon in daemons:
        assert [line.split(":")[0].strip() for line in (daemon / "net/dev").read_text().splitlines()[2:]] == ["lo"]
        assert not [node for node in (daemon / "root/dev").iterdir() if node.is_block_device() or "vsock" in node.name]


def test_a_reset_brings_back_the_cluster_as_it_was_formed(real_lxd):
    def look():
        listings = ("projects", "profiles", "cluster/groups")
        return real_lxd.where(), real_lxd.host("m2"), [real_lxd.api.get(path) for path in listings]

    before = look()
    real_lxd.add_project("shop", {"features.profiles": "true"})
    real_lxd.add_profile("large", {"limits.cpu": "4"}, "shop")
    real_lxd.add_vm("kept", "m2", config={"security.protection.delete": "true"})
    real_lxd.add_vm("fleeting", "m3", ephemeral=True)
    real_lxd.edit_host("m2", groups=["gpu"], failure_domain="east", config={"scheduler.instance": "manual"})
    assert real_lxd.where() == {"kept": ("m2", "Running"), "fleeting": ("m3", "Running")}

    real_lxd.reset()

    assert look() == before


@pytest.mark.usefixtures("lxd_daemon")
@pytest.mark.parametrize("killed", [(), ("owner",), ("keeper",), ("keeper", "owner")], ids=str)
def test_nothing_is_left_behind(killed):
    environment = os.environ | {"PYTHONPATH": str(TESTS)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OWNER], env=environment, text=True, **pipes) as owner:
        name, keeper_pid = owner.stdout.readline().split()
        folder = Path(name)
        assert len(processes_of(folder)) > 3
        for victim in killed:
            os.kill({"owner": owner.pid, "keeper": int(keeper_pid)}[victim], signal.SIGKILL)

    assert eventually_empty(lambda: processes_of(folder))
    if len(killed) == 2:
        keeper.clear_away_orphans()
    assert eventually_empty(lambda: traces_of(folder))
