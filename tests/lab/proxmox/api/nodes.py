"""Live readings of one node."""

from __future__ import annotations

from lab.proxmox import tables
from lab.proxmox.api.datacenter import RELEASES, REPOID
from lab.proxmox.model import Json, Storage, split_list
from lab.proxmox.routing import Call, route
from lab.proxmox.samples import ROOT_SIZE, ROOT_USED, node_figures, uptime


@route("GET /nodes/{node}/status", needs=("/nodes/{node}", "Sys.Audit"))
def status(call: Call) -> Json:
    node = call.cluster.nodes[call.node]
    used = node_figures(node, call.cluster.allocated_memory())["mem"]
    memory = {"total": node.memory, "used": used, "free": node.memory - used}
    if call.cluster.version >= 9:
        memory["available"] = memory["free"]
    # Version 8 has no field for the vendor: it shows only in the model and the flags.
    model = "AMD EPYC 7313 16-Core Processor" if node.cpu_vendor == "AuthenticAMD" else "Intel(R) Xeon(R) Silver 4314"
    cpuinfo = {"cpus": node.cpus, "cores": node.cpus, "sockets": node.sockets, "model": model, "flags": node.cpu_flags}
    if call.cluster.version >= 9:
        cpuinfo |= {"vendor": node.cpu_vendor, "family": "25" if node.cpu_vendor == "AuthenticAMD" else "6"}
    return {
        "cpu": node.cpu_load,
        "cpuinfo": cpuinfo | {"mhz": "2400.000", "hvm": "1" if node.kvm else "", "user_hz": 100},
        "memory": memory,
        "swap": {"total": 0, "used": 0, "free": 0},
        "rootfs": {"total": ROOT_SIZE, "used": ROOT_USED, **dict.fromkeys(("free", "avail"), ROOT_SIZE - ROOT_USED)},
        "loadavg": [f"{node.cpu_load * node.cpus:.2f}"] * 3,
        "uptime": uptime(node),
        "pveversion": f"pve-manager/{RELEASES[call.cluster.version]}/{REPOID}",
        "boot-info": {"mode": "efi", "secureboot": 0},
        "current-kernel": {"sysname": "Linux", "release": "6.14.8-2-pve", "version": "#1 SMP", "machine": node.arch},
    }


def _is_wanted(call: Call, storage: Storage) -> bool:
    contents, target = split_list(call.params.get("content", "")), call.params.get("target", call.node)
    return (
        call.may(f"/storage/{storage.name}", "Datastore.Audit", "Datastore.AllocateSpace")
        and call.params.get("storage") in {None, storage.name}
        and (not contents or any(map(storage.holds, contents)))
        and (storage.is_on(call.node) or not call.flag("enabled"))
        and (target == call.node or (storage.shared and storage.is_on(target)))
    )


@route("GET /nodes/{node}/storage", tables.STORAGE_LIST)
def storages(call: Call) -> list[Json]:
    space = call.cluster.space
    taken = space.taken()

    def row(storage: Storage) -> Json:
        # A storage that is limited to other nodes is listed all the same, as disabled and empty.
        here = int(storage.is_on(call.node))
        total, used = storage.size * here, space.used(storage, call.node, taken) * here
        return {
            "storage": storage.name,
            "type": storage.kind,
            "content": storage.content,
            "shared": int(storage.shared),
            "enabled": here,
            "active": int(here and storage.name not in call.cluster.nodes[call.node].inactive_storages),
            "total": total,
            "used": used,
            "avail": total - used,
            **({"used_fraction": used / total} if total else {}),
        }

    return [row(storage) for storage in call.cluster.storages.values() if _is_wanted(call, storage)]


@route("GET /nodes/{node}/network", tables.NETWORK_8, versions=(8,))
@route("GET /nodes/{node}/network", tables.NETWORK_9, versions=(9,))
def network(call: Call) -> list[Json]:
    rows: list[Json] = [{"iface": "eno1", "type": "eth", "exists": 1}]
    rows += [
        {"iface": bridge, "type": "bridge", "autostart": 1, "bridge_ports": "eno1" if number == 0 else ""}
        for number, bridge in enumerate(call.cluster.nodes[call.node].bridges)
        if call.may(f"/sdn/zones/localnetwork/{bridge}", "SDN.Audit", "SDN.Use")
    ]
    asked = call.params.get("type")
    wanted = {"any_bridge": "bridge", "any_local_bridge": "bridge", "include_sdn": None}.get(str(asked), asked)
    return [
        row | {"active": 1, "method": "manual", "families": ["inet"]} for row in rows if wanted in {None, row["type"]}
    ]
