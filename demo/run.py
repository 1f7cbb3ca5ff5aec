"""Provision, drain and restore on a simulated Proxmox cluster, with the real playbooks."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).resolve().parent
sys.path.insert(0, str(DEMO.parent / "tests"))

from lab.proxmox import Cluster, Server  # noqa: E402
from lab.proxmox.sites import ceph_site  # noqa: E402

PROVISION = ["berth.placement.provision"]
DRAIN = ["berth.placement.drain", "-e", "berth_hosts=pve1", "-e", "berth_allow=restart,shutdown"]
RESTORE = ["berth.placement.restore", "-e", "berth_hosts=pve1"]


def bold(text: str) -> str:
    return f"\033[1m{text}\033[0m" if sys.stdout.isatty() and "NO_COLOR" not in os.environ else text


def heading(title: str, note: str) -> None:
    print(f"\n{bold(f'=== {title} '.ljust(80, '='))}\n{note}\n")


class Demo:
    def __init__(self, cluster: Cluster, url: str) -> None:
        self.cluster = cluster
        # Settings meant for a real cluster must not reach these runs.
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("PROXMOX_", "BERTH_", "ANSIBLE_"))
        }
        self.environment = inherited | {
            "ANSIBLE_CONFIG": str(DEMO / "ansible.cfg"),
            "PROXMOX_URL": url,
            "PROXMOX_TOKEN": cluster.token,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            # ansible-core 2.19 imports something that cryptography has deprecated, and says so on every start.
            "PYTHONWARNINGS": "ignore:DSA is deprecated",
        }

    def play(self, arguments: list[str], quiet: bool = False) -> str:
        """Run a playbook, and return its output if `quiet` kept that off the screen."""
        print(bold(f"$ ansible-playbook {shlex.join(arguments)}"), flush=True)
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), *arguments],
            cwd=DEMO,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if quiet else None,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if done.returncode:
            sys.exit(f"{done.stdout or ''}The playbook failed.")
        self.cluster.settle()
        return done.stdout or ""

    def repeat(self, arguments: list[str]) -> None:
        print("\nA second run has nothing to do:")
        writes = len(self.cluster.writes)
        output = self.play(arguments, quiet=True)
        recap = re.search(r"^localhost .* changed=0 .*", output, re.MULTILINE)
        if not recap or len(self.cluster.writes) != writes:
            sys.exit(f"{output}The second run changed something.")
        print(" ".join(recap[0].split()))

    def show_who_is_where(self) -> None:
        with self.cluster.lock:
            guests = sorted(self.cluster.guests.values(), key=lambda guest: guest.name)
            for node in self.cluster.nodes:
                here = [guest for guest in guests if guest.node == node and not guest.config.get("template")]
                print(f"  {node} | " + "  ".join(one.name if one.running else f"{one.name} (stopped)" for one in here))


def tour(demo: Demo) -> None:
    heading(
        "The site",
        "A simulated Proxmox VE cluster with Ceph. app-1 and app-2 are HA guests, dns-1\n"
        "and dns-2 are containers, and gpu-1 has a PCI device, so it cannot move.",
    )
    demo.show_who_is_where()

    heading(
        "1. Provision",
        "A control plane of three and three workers, from demo/inventory/group_vars/all.yml.",
    )
    demo.play(PROVISION)
    demo.show_who_is_where()
    demo.repeat(PROVISION)

    heading(
        "2. Plan a drain",
        "Downtime needs consent: `restart` for the container, and `shutdown` for gpu-1.\n"
        "--check shows the plan and changes nothing.",
    )
    writes = len(demo.cluster.writes)
    demo.play([*DRAIN, "--check"])
    if len(demo.cluster.writes) != writes:
        sys.exit("--check changed something.")
    demo.show_who_is_where()

    heading("3. Drain pve1", "The same command without --check.")
    demo.play(DRAIN)
    demo.show_who_is_where()
    demo.repeat(DRAIN)

    heading("4. Restore pve1", "Each guest carries a note of where it came from, so the host's name is enough.")
    demo.play(RESTORE)
    demo.show_who_is_where()
    demo.repeat(RESTORE)

    heading("Done", "For a real cluster, copy demo/inventory and set PROXMOX_URL and PROXMOX_TOKEN.")


def main() -> None:
    cluster = ceph_site(task_seconds=0.2)
    with Server(cluster) as server:
        tour(Demo(cluster, server.url))


if __name__ == "__main__":
    main()
