"""Draining a member of a real LXD cluster, which runs on this machine in namespaces of its own."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from lab.lxd import Server
from lab.lxd.real import RealCluster, why_not
from lab.lxd.site import Machine

from . import Chapter, Tour

MEMBERS = (Machine("m1", 8, 16384), Machine("m2", 8, 16384), Machine("m3", 4, 12288), Machine("m4", 2, 4096))
DRAIN = "berth.placement.drain -e berth_hosts=m1"


@contextmanager
def running(cluster: RealCluster) -> Iterator[Server]:
    if reason := why_not():
        sys.exit(f"This demo cannot run here: {reason}.")
    print("Starting four LXD daemons, and joining them into a cluster ...", flush=True)
    with cluster, Server(cluster) as server:
        cluster.add_vm("legacy-1", "m1", memory=2048)
        cluster.add_vm("legacy-2", "m3", memory=512)
        yield server


def layout(cluster: RealCluster) -> dict[str, list[tuple[str, bool]]]:
    where = cluster.where()
    return {
        f"{member.name} ({member.memory // 1024:2} GiB)": [
            (name, status == "Running") for name, (host, status) in where.items() if host == member.name
        ]
        for member in MEMBERS
    }


TOUR = Tour(
    site=lambda: RealCluster(MEMBERS),
    server=running,
    login=lambda _, url: {"LXD_URL": url},
    layout=layout,
    introduction="A real LXD cluster of four uneven members, with real containers. It runs on this machine, in "
    "namespaces that have no route out, and is removed at the end. Somebody made the legacy containers by hand.",
    chapters=[
        Chapter(
            "Provision",
            "Two databases that must not share a member, and three web servers, from "
            "demo/inventories/lxd/group_vars/all.yml.",
            "berth.placement.provision",
        ),
        Chapter(
            "A drain that is blocked",
            "A container cannot move while it runs, and Berth restarts nothing without consent. So this run is meant "
            "to fail. It changes nothing, and names the consent that would help.",
            DRAIN,
            outcome="is blocked",
        ),
        Chapter(
            "Drain m1",
            "Each container is stopped, moved and started. The database goes to the one member that has room for it "
            "and holds no other database. LXD's own evacuation looks only at who has the fewest instances.",
            f"{DRAIN} -e berth_allow=restart",
        ),
        Chapter(
            "Restore m1",
            "The member takes instances again, and those that the drain moved come home by another restart.",
            "berth.placement.restore -e berth_hosts=m1 -e berth_allow=restart",
        ),
    ],
    real_login="LXD_URL, LXD_CLIENT_CERT, LXD_CLIENT_KEY and LXD_SERVER_CERT",
)
