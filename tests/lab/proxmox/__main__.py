"""Serve a ready-made site as a process of its own."""

from __future__ import annotations

from collections.abc import Callable

from lab import process
from lab.proxmox.cluster import Cluster
from lab.proxmox.server import Server
from lab.proxmox.sites import ceph_site, empty_site

SITES: dict[str, Callable[..., Cluster]] = {"ceph": ceph_site, "empty": empty_site}


def main() -> None:
    parser = process.parser("lab.proxmox", __doc__)
    parser.add_argument("--site", choices=SITES, default="ceph")
    parser.add_argument("--version", type=int, choices=(8, 9), default=9)
    parser.add_argument("--task-seconds", type=float, default=0.03, help="how long a task takes")
    arguments = parser.parse_args()
    cluster = SITES[arguments.site](arguments.version, task_seconds=arguments.task_seconds)
    process.serve(Server(cluster), arguments, token=cluster.token)


if __name__ == "__main__":
    main()
