"""What a node's QEMU can do, and what the cluster defines for guests: CPU models and device mappings."""

from __future__ import annotations

from lab.proxmox import tables
from lab.proxmox.hardware import machine_versions
from lab.proxmox.model import Json
from lab.proxmox.routing import Call, route

SEES_MAPPING = ("Mapping.Audit", "Mapping.Use", "Mapping.Modify")


@route("GET /nodes/{node}/capabilities/qemu/machines", tables.MACHINES)
def machines(call: Call) -> list[Json]:
    return [
        {"id": f"pc-{kind}-{version}", "type": kind, "version": version}
        for version in machine_versions(call.cluster.nodes[call.node])
        for kind in ("i440fx", "q35")
    ]


@route("GET /nodes/{node}/capabilities/qemu/migration", needs=("/nodes/{node}", "Sys.Audit"), versions=(9,))
def migration(call: Call) -> Json:
    return {"has-dbus-vmstate": call.cluster.nodes[call.node].moves_conntrack}


@route("GET /cluster/qemu/custom-cpu-models", versions=(9,))
def custom_cpu_models(call: Call) -> list[Json]:
    return [
        {"cputype": name, **model}
        for name, model in call.cluster.cpu_models.items()
        if call.may(f"/mapping/cpu/{name.removeprefix('custom-')}", *SEES_MAPPING)
    ]


def _mappings(call: Call, kind: str) -> list[Json]:
    def row(name: str) -> Json:
        mapping, asked = call.cluster.mappings[kind, name], call.params.get("check-node")
        entries = [f"id=10de:1234,node={node},path=0000:0{slot}:00.0" for slot, node in enumerate(mapping.nodes)]
        found: Json = {"id": name, "type": kind, "description": "", "map": entries}
        if asked:
            gone = {"message": f"Invalid configuration: {kind} device '0000:01:00.0' not found\n", "severity": "error"}
            none = {"message": f"No mapping for node {asked}.", "severity": "warning"}
            faults = [gone] if asked in mapping.broken else [] if asked in mapping.nodes else [none]
            found["errors" if kind == "usb" else "checks"] = faults
        return found | {key: 1 for key, on in (("live-migration-capable", mapping.live), ("mdev", mapping.mdev)) if on}

    names = (name for one, name in call.cluster.mappings if one == kind)
    return [row(name) for name in names if call.may(f"/mapping/{kind}/{name}", *SEES_MAPPING)]


@route("GET /cluster/mapping/pci", tables.MAPPINGS)
@route("GET /cluster/mapping/usb", tables.MAPPINGS)
@route("GET /cluster/mapping/dir", tables.MAPPINGS)
def mappings(call: Call) -> list[Json]:
    return _mappings(call, call.path.rpartition("/")[2])
