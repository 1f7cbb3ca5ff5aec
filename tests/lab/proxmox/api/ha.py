"""Reading HA's configuration and state."""

from __future__ import annotations

import hashlib
import time

from lab.proxmox import tables
from lab.proxmox.errors import ApiError
from lab.proxmox.ha import Service
from lab.proxmox.model import Json, split_list
from lab.proxmox.routing import Call, route

AUDIT = ("/", "Sys.Audit")


def _with_digest(rows: list[Json]) -> list[Json]:
    digest = hashlib.sha1(repr(rows).encode()).hexdigest()
    return [row | {"digest": digest} for row in rows]


def _resource(call: Call, service: Service) -> Json:
    row: Json = {"sid": service.guest.sid, "type": service.guest.label.lower()}
    if service.requested != "started":
        row["state"] = service.requested
    if service.group:
        row["group"] = service.group
    # Defaults are not filled in, so a missing failback means that it is on.
    if call.cluster.version >= 9 and not service.failback:
        row["failback"] = 0
    if not service.auto_rebalance:
        row["auto-rebalance"] = 0
    return row


@route("GET /cluster/ha/resources", {"type": tables.choice("ct vm")}, AUDIT)
def resources(call: Call) -> list[Json]:
    rows = _with_digest([_resource(call, service) for service in call.cluster.ha.services.values()])
    return [row for row in rows if call.params.get("type") in {None, row["type"]}]


@route("GET /cluster/ha/groups", needs=AUDIT)
def groups(call: Call) -> list[Json]:
    rows = list(call.cluster.ha.rules.groups.values())
    if call.cluster.version >= 9 and not rows:
        raise ApiError("cannot index groups: ha groups have been migrated to rules")
    return _with_digest(rows)


@route("GET /cluster/ha/rules", tables.HA_RULES, AUDIT, versions=(9,))
def rules(call: Call) -> list[Json]:
    return [
        rule | {"order": order}
        for order, rule in enumerate(_with_digest(list(call.cluster.ha.rules.rules.values())), 1)
        if call.params.get("type") in {None, rule["type"]}
        and call.params.get("resource") in [None, *split_list(rule["resources"])]
    ]


def _lrm_row(call: Call, node: str) -> Json:
    ha = call.cluster.ha
    working = any(service.guest.node == node for service in ha.services.values())
    modes = {"maintenance": "maintenance mode", "unknown": "old timestamp - dead?"}
    parts = [modes.get(ha.node_state(node), "active" if working else "idle"), time.ctime()]
    if ha.disarmed:
        parts[:1] = ["disarm mode", "watchdog released"]
    elif call.cluster.version >= 9:
        parts.insert(1, "watchdog active" if working else "watchdog standby")
    text = f"{node} ({', '.join(parts)})"
    return {"id": f"lrm:{node}", "type": "lrm", "node": node, "status": text, "timestamp": int(time.time())}


def _service_row(call: Call, service: Service) -> Json:
    guest, state = service.guest, service.state
    if service.requested == "ignored":
        state = "ignored"
    elif call.cluster.ha.disarmed:
        state = call.cluster.ha.disarmed
    elif state in {"started", "stopped"} and guest.running != (service.requested == "started"):
        state = "stopping" if guest.running else "starting"
    return _resource(call, service) | {
        "id": f"service:{guest.sid}",
        "type": "service",
        "node": guest.node,
        "state": state,
        "crm_state": service.state,
        "request_state": service.requested,
        "status": f"{guest.sid} ({guest.node}, {state})",
        "max_restart": 1,
        "max_relocate": 1,
        **({"failback": int(service.failback)} if call.cluster.version >= 9 else {}),
    }


@route("GET /cluster/ha/status/current", needs=AUDIT)
def status(call: Call) -> list[Json]:
    cluster = call.cluster
    verdict = "OK" if cluster.quorate else f"No quorum on node '{call.node}'!"
    rows = [{"id": "quorum", "type": "quorum", "node": call.node, "status": verdict, "quorate": int(cluster.quorate)}]
    if not cluster.ha.is_active:
        return rows
    master = cluster.online_nodes[0].name
    rows.append(
        {
            "id": "master",
            "type": "master",
            "node": master,
            "status": f"{master} (active, {time.ctime()})",
            "timestamp": int(time.time()),
        }
    )
    if cluster.version >= 9:
        armed = {"status": "armed (CRM watchdog active)", "armed-state": "armed"}
        if mode := cluster.ha.disarmed:
            text = f"disarmed, resource mode: {mode} (CRM watchdog released)"
            armed = {"status": text, "armed-state": "disarmed", "resource_mode": mode}
        rows.append({"id": "fencing", "type": "fencing", "node": master, **armed})
    rows += [_lrm_row(call, node) for node in sorted(cluster.nodes)]
    return rows + [_service_row(call, service) for service in cluster.ha.services.values()]
