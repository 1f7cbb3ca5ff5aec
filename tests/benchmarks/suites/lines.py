"""How much the roles print, blank lines included, when they change a simulated Proxmox cluster."""

import tempfile
from pathlib import Path

from lab.proxmox import Server
from lab.proxmox.sites import empty_site

from ..processes import playbook, write
from ..table import BERTH, Row


def rows(_bench):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        drain = _printed(folder, "drain", berth_hosts="pve1")
        rolling = {"berth_maintenance_tasks": write(folder / "tasks.json", []), "berth_stable_for": 0}
        one, two = (
            _printed(folder, "rolling_maintenance", berth_hosts=hosts, **rolling) for hosts in ("pve1", "pve1,pve2")
        )
    wave = f"{two - one} lines; a whole run of one wave: {one}"
    return [
        Row("Lines that a drain of two VMs prints", "30", drain <= 30, {BERTH: f"{drain} lines"}),
        Row("Lines that each wave adds, without the user's tasks", "50", two - one <= 50, {BERTH: wave}),
    ]


def _printed(folder, name, **variables):
    site = empty_site(task_seconds=0.005)
    for number in range(6):
        site.add_vm(100 + number, f"app-{number}", f"pve{number % 3 + 1}", memory=4096)
    with Server(site) as server:
        connection = {"provider": "proxmox", "api_url": server.url, "api_token": site.token}
        run = playbook(folder, f"berth.placement.{name}", berth_connection=connection, **variables)
        return len(run().output.splitlines())
