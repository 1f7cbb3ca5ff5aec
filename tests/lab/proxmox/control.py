"""The /lab/ endpoints, through which another process sees and steers the simulator."""

from __future__ import annotations

import json
import threading
from dataclasses import asdict

from lab.proxmox.cluster import Cluster
from lab.proxmox.model import Json, is_on
from lab.serving import Reply


def snapshot(cluster: Cluster) -> Json:
    guests: Json = {}
    for guest in cluster.guests.values():
        # Names need not be unique, and a duplicate is just what a test would want to notice.
        key = f"{guest.name}#{guest.vmid}" if guest.name in guests else guest.name
        fields = ("vmid", "kind", "node", "running", "stops", "config")
        guests[key] = {name: getattr(guest, name) for name in fields} | {"tags": sorted(guest.tags)}
    return {
        "guests": guests,
        "pools": {
            name: {"comment": pool.comment, "guests": sorted(pool.guests)} for name, pool in cluster.pools.items()
        },
        "nodes": {
            name: {
                "online": node.online,
                "maintenance": name in cluster.ha.maintenance,
                "rebooted": bool(node.booted_at),
            }
            for name, node in cluster.nodes.items()
        },
        "ceph": cluster.ceph and {"clean": cluster.ceph.clean, "flags": sorted(cluster.ceph.flags)},
        "outages": [outage.what for outage in cluster.watcher.outages],
        "writes": len(cluster.writes),
        "migrations": [asdict(migration) for migration in cluster.migrations],
    }


def answer(cluster: Cluster, request: str, params: Json, asked_to_quit: threading.Event) -> Reply:
    if request == "GET /lab/state":
        with cluster.lock:
            return Reply(200, "OK", json.dumps(snapshot(cluster)).encode())
    if request == "POST /lab/maintenance":
        if params.get("node") not in cluster.nodes or "enable" not in params:
            return Reply(400, "needs enable, and node naming a member of the cluster", b"{}")
        cluster.set_maintenance(params["node"], is_on(params["enable"]))
    elif request == "POST /lab/reboot":
        if params.get("node") not in cluster.nodes:
            return Reply(400, "needs node naming a member of the cluster", b"{}")
        cluster.reboot(params["node"], **{key: float(params[key]) for key in ("after", "down_for") if key in params})
    elif request == "POST /lab/remove-node":
        if params.get("node") not in cluster.nodes:
            return Reply(400, "needs node naming a member of the cluster", b"{}")
        cluster.remove_node(params["node"])
    elif request == "POST /lab/quit":
        asked_to_quit.set()
    else:
        return Reply(404, "Not Found", b"{}")
    return Reply(200, "OK", b"{}")
