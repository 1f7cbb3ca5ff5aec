"""The cluster-wide listings, which mix current facts with older samples."""

from __future__ import annotations

from lab.proxmox import tables
from lab.proxmox.model import Guest, Json, Node, Storage
from lab.proxmox.routing import Call, route


def guest_row(call: Call, guest: Guest) -> Json:
    row = {"id": f"{guest.kind}/{guest.vmid}", "type": guest.kind, "vmid": guest.vmid, "node": guest.node}
    return row | call.cluster.samples.guests.get(guest.vmid, {"status": "unknown"})


def storage_row(call: Call, storage: Storage, node: str) -> Json:
    return {
        "id": f"storage/{node}/{storage.name}",
        "type": "storage",
        "storage": storage.name,
        "node": node,
        "shared": int(storage.shared),
        "content": storage.content,
        "plugintype": storage.kind,
        **call.cluster.samples.storages.get((node, storage.name), {"status": "unknown"}),
    }


def _node_row(call: Call, node: Node) -> Json:
    row: Json = {"id": f"node/{node.name}", "type": "node", "node": node.name}
    row["status"] = "unknown" if node.online else "offline"
    if sample := call.cluster.samples.nodes.get(node.name):
        row |= {"level": "", "status": "online" if node.online else "offline"}
        if call.may(f"/nodes/{node.name}", "Sys.Audit"):
            row |= {key: value for key, value in sample.items() if node.online or key.startswith("max")}
    return row


def _guests(call: Call) -> list[Json]:
    cluster, rows = call.cluster, []
    for vmid, guest in sorted(cluster.guests.items()):
        if not call.may(f"/vms/{vmid}", "VM.Audit"):
            continue
        row = guest_row(call, guest) | {key: guest.config[key] for key in ("tags", "lock") if key in guest.config}
        if (pool := cluster.pool_of(vmid)) and call.may(f"/pool/{pool}", "Pool.Audit"):
            row["pool"] = pool
        if service := cluster.ha.services.get(vmid):
            row["hastate"] = cluster.ha.shown_state(service)
        rows.append(row)
    return rows


def _nodes(call: Call) -> list[Json]:
    ha = call.cluster.ha
    return [
        _node_row(call, node)
        | {"cgroup-mode": 2}
        | ({} if node.arch == "x86_64" else {"host-arch": node.arch})
        | ({"hastate": ha.node_state(node.name)} if ha.is_active else {})
        for node in call.cluster.nodes.values()
    ]


def _storages(call: Call) -> list[Json]:
    return [
        storage_row(call, storage, node)
        for storage in call.cluster.storages.values()
        if call.may(f"/storage/{storage.name}", "Datastore.Audit")
        for node in call.cluster.nodes
        if storage.is_on(node)
    ]


def _pools(call: Call) -> list[Json]:
    visible = (poolid for poolid in sorted(call.cluster.pools) if call.may(f"/pool/{poolid}", "Pool.Audit"))
    return [{"id": f"/pool/{poolid}", "type": "pool", "pool": poolid} for poolid in visible]


def _zones(call: Call) -> list[Json]:
    if not call.may("/sdn/zones/localnetwork", "SDN.Audit"):
        return []

    def row(node: str) -> Json:
        if call.cluster.version < 9:
            return {"id": f"sdn/{node}/localnetwork", "type": "sdn", "sdn": "localnetwork"}
        zone = {"network": "localnetwork", "network-type": "zone"}
        return {"id": f"network/{node}/zone/localnetwork", "type": "network", **zone}

    return [row(node) | {"node": node, "status": "ok"} for node in call.cluster.nodes]


@route("GET /cluster/resources", tables.RESOURCES)
def resources(call: Call) -> list[Json]:
    sections = {"pool": _pools, "vm": _guests, "node": _nodes, "storage": _storages, "sdn": _zones}
    return [row for name, rows in sections.items() if call.params.get("type", name) == name for row in rows(call)]


@route("GET /nodes")
def nodes(call: Call) -> list[Json]:
    return [_node_row(call, node) for node in call.cluster.nodes.values()]
