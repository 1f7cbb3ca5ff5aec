"""Login, membership and the cluster's settings."""

from __future__ import annotations

from lab.proxmox import tables
from lab.proxmox.errors import ApiError, bad_parameters
from lab.proxmox.model import Json
from lab.proxmox.routing import Call, route

AUDIT = ("/", "Sys.Audit")
RELEASES = {8: "8.4.21", 9: "9.2.11"}
REPOID = "0123456789abcdef"
STANDARD_PATHS = ("/", "/access", "/access/groups", "/nodes", "/pool", "/sdn", "/storage", "/vms")


@route("POST /access/ticket", tables.LOGIN)
def log_in(call: Call) -> Json:
    user = call.params["username"]
    if "realm" in call.params and "@" not in user:
        user += f"@{call.params['realm']}"
    reply = call.cluster.access.log_in(user, call.params["password"])
    return reply | ({"clustername": call.cluster.name} if call.cluster.name else {})


@route("GET /access/acl")
def acl(call: Call) -> list[Json]:
    if not call.may("/access", "Sys.Audit"):
        return []
    return [
        {"path": path, "type": "token", "ugid": token.name, "roleid": "Lab" if granted else "NoAccess", "propagate": 1}
        for token in call.cluster.access.tokens.values()
        for path, granted in token.acl.items()
    ]


@route("GET /access/permissions", tables.PERMISSIONS)
def permissions(call: Call) -> Json:
    if call.params.get("userid", call.caller.name) != call.caller.name:
        raise ApiError("the lab reports only the caller's own permissions", 501)

    def listed(path: str) -> dict[str, int]:
        return dict.fromkeys(sorted(call.privileges(path)), 1)

    if "path" in call.params:
        return {call.params["path"]: listed(call.params["path"])}
    pools = call.cluster.pools.values()
    members = [f"/vms/{vmid}" for pool in pools for vmid in pool.guests]
    members += [f"/storage/{name}" for pool in pools for name in pool.storages]
    # A path on which the caller has nothing is left out, even where that takes away an inherited privilege.
    return {path: granted for path in [*STANDARD_PATHS, *call.caller.acl, *members] if (granted := listed(path))}


@route("GET /version")
def version(call: Call) -> Json:
    release = RELEASES[call.cluster.version]
    return {"version": release, "release": release.rpartition(".")[0], "repoid": REPOID}


@route("GET /cluster/status", needs=AUDIT)
def status(call: Call) -> list[Json]:
    cluster = call.cluster
    rows: list[Json] = [
        {
            "type": "node",
            "id": f"node/{node.name}",
            "name": node.name,
            "nodeid": node.nodeid if cluster.name else 0,
            "ip": node.address,
            "local": int(node.name == call.node),
            "online": int(node.online),
            "level": "",
        }
        for node in cluster.nodes.values()
    ]
    if cluster.name is None:
        return rows
    head = {"type": "cluster", "id": "cluster", "name": cluster.name, "nodes": len(rows), "version": len(rows)}
    return [head | {"quorate": int(cluster.quorate)}, *rows]


@route("GET /cluster/config/nodes", needs=AUDIT)
def corosync_nodes(call: Call) -> list[Json]:
    # These come straight from corosync.conf, so the numbers are strings.
    return [
        {
            "node": node.name,
            "name": node.name,
            "nodeid": str(node.nodeid),
            "quorum_votes": str(node.votes),
            "ring0_addr": node.address,
        }
        for node in call.cluster.nodes.values()
        if call.cluster.name
    ]


@route("GET /cluster/config/qdevice", needs=AUDIT)
def qdevice(call: Call) -> Json:
    device = call.cluster.qdevice
    if device is None:
        return {}
    return {
        "Algorithm": {"ffsplit": "Fifty-Fifty split", "lms": "LMS"}[device.algorithm],
        "Model": "Net",
        "QNetd host": "192.0.2.250:5403",
        "State": "Connected" if device.connected else "Connect failed",
        "Tie-breaker": "Node with lowest node ID",
    }


@route("GET /cluster/nextid", {"vmid": tables.VMID})
def next_id(call: Call) -> str:
    taken = call.cluster.guests
    if "vmid" in call.params:
        if call.vmid in taken:
            raise bad_parameters({"vmid": f"VM {call.vmid} already exists"})
        return str(call.vmid)
    bounds = call.cluster.option("next-id")
    lower, upper = int(bounds.get("lower", 100)), int(bounds.get("upper", 1_000_000))
    for vmid in range(lower, upper):
        if vmid not in taken:
            return str(vmid)
    raise ApiError(f"unable to get any free VMID in range [{lower}, {upper}]")


@route("GET /cluster/options")
def options(call: Call) -> Json:
    cluster = call.cluster
    parsed = {name: cluster.option(name) for name in ("crs", "ha", "next-id", "tag-style") if name in cluster.options}
    if "user-tag-access" in cluster.options:
        parsed["user-tag-access"] = cluster.option("user-tag-access")
    visible = cluster.options | parsed
    if "registered-tags" in visible:
        visible["registered-tags"] = sorted(cluster.registered_tags)
    if not call.may(*AUDIT):
        visible = {name: value for name, value in visible.items() if name in {"console", "tag-style"}}
    seen = (guest for guest in cluster.guests.values() if call.may(f"/vms/{guest.vmid}", "VM.Audit"))
    return visible | {"allowed-tags": sorted({tag for guest in seen for tag in guest.tags})}
