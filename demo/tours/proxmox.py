"""Live migration on a Proxmox VE cluster."""

from __future__ import annotations

from lab.proxmox import Cluster, Server
from lab.proxmox.sites import ceph_site

from . import Chapter, Tour

DRAIN = "berth.placement.drain -e berth_hosts=pve1 -e berth_allow=restart,shutdown"


def layout(cluster: Cluster) -> dict[str, list[tuple[str, bool]]]:
    guests = [guest for guest in cluster.guests.values() if not guest.config.get("template")]
    return {node: [(guest.name, guest.running) for guest in guests if guest.node == node] for node in cluster.nodes}


TOUR = Tour(
    site=lambda: ceph_site(task_seconds=0.2),
    server=Server,
    login=lambda cluster, url: {"PROXMOX_URL": url, "PROXMOX_TOKEN": cluster.token},
    layout=layout,
    introduction="A simulated Proxmox VE cluster with Ceph. app-1 and app-2 are HA guests, dns-1 and dns-2 are "
    "containers, and gpu-1 has a PCI device, so it cannot move.",
    chapters=[
        Chapter(
            "Provision",
            "A control plane of three and three workers, from demo/inventories/proxmox/group_vars/all.yml.",
            "berth.placement.provision",
        ),
        Chapter(
            "Plan a drain",
            "Downtime needs consent: `restart` for the container, and `shutdown` for gpu-1. "
            "--check shows the plan and changes nothing.",
            f"{DRAIN} --check",
            outcome="plans",
        ),
        Chapter("Drain pve1", "The same command without --check.", DRAIN),
        Chapter(
            "Restore pve1",
            "Each guest carries a note of where it came from, so the host's name is enough.",
            "berth.placement.restore -e berth_hosts=pve1",
        ),
    ],
)
