"""Asking whether a guest can move, and moving it."""

from __future__ import annotations

from functools import partial

from lab.proxmox import tables
from lab.proxmox.api.guests import CT, VM
from lab.proxmox.errors import ApiError, bad_parameters
from lab.proxmox.migration import Move, clipboard_blocks, local_resources, local_volumes, parse_storage_map
from lab.proxmox.model import Guest, Json
from lab.proxmox.routing import Call, route
from lab.proxmox.volumes import Volume, disks

MIGRATE = ("/vms/{vmid}", "VM.Migrate")


def _unlocked_guest(call: Call) -> Guest:
    call.cluster.check_quorum()
    guest = call.guest()
    guest.check_unlocked()
    return guest


def _obstacles(call: Call, guest: Guest, node: str) -> Json:
    """All that Proxmox looks at. Memory, CPUs, bridges, free space and whether the node is up are not among it."""
    cluster = call.cluster
    found: Json = {}
    if guest.is_vm:
        storages = {disk.storage for disk in disks(guest) if disk.storage}
        found["unavailable_storages"] = sorted(name for name in storages if not cluster.storage(name).is_on(node))
        found["unavailable-resources"] = [
            key for key, mapping in cluster.mapped_devices(guest).items() if node not in mapping.nodes
        ]
    if cluster.ha.manages(guest.vmid) and cluster.ha.node_state(node) == "online":
        rivals = cluster.ha.rivals_on(guest, node)
        found["blocking-ha-resources"] = [{"sid": rival.guest.sid, "cause": "resource-affinity"} for rival in rivals]
    return {key: value for key, value in found.items() if value}


def _obstacles_by_node(call: Call, guest: Guest) -> dict[str, Json]:
    return {node: _obstacles(call, guest, node) for node in call.cluster.nodes if node != call.node}


def _dependents(call: Call, guest: Guest) -> Json:
    if call.cluster.version < 9 or not call.cluster.ha.manages(guest.vmid):
        return {}
    return {"dependent-ha-resources": [service.guest.sid for service in call.cluster.ha.companions(guest)]}


def _disk_row(volume: Volume) -> Json:
    disk = volume.disk
    facts = {
        "cdrom": disk.cdrom,
        "shared": False,
        "replicate": disk.replicate,
        "is_unused": disk.key.startswith("unused"),
        "is_attached": volume.attached,
        "is_cloudinit": disk.is_cloudinit,
        "is_vmstate": volume.is_vmstate,
        "is_tpmstate": disk.key == "tpmstate0",
    }
    optional = {
        "size": disk.size,
        "drivename": not volume.is_vmstate and not facts["is_unused"] and disk.key,
        "referenced_in_snapshot": dict.fromkeys(volume.snapshots, 1),
        "referenced_in_pending": int(volume.pending),
    }
    return (
        {"volid": disk.volid}
        | {key: int(value) for key, value in facts.items()}
        | {key: value for key, value in optional.items() if value}
    )


@route(f"GET {VM}/migrate", {"target": tables.NODE}, MIGRATE)
def vm_preconditions(call: Call) -> Json:
    cluster, guest = call.cluster, _unlocked_guest(call)
    obstacles, devices = _obstacles_by_node(call, guest), cluster.mapped_devices(guest)
    mapped = {
        key: {"name": name} | ({"live-migration": 1} if devices[key].live else {})
        for key, (_, name) in cluster.mapping_names(guest).items()
    }
    return {
        "running": int(guest.running),
        "allowed_nodes": [node for node, found in obstacles.items() if not found],
        # Allowed nodes are in here too, with an empty entry.
        "not_allowed_nodes": obstacles,
        "local_disks": [_disk_row(volume) for volume in local_volumes(cluster, guest) if not volume.disk.marked_shared],
        "local_resources": local_resources(cluster, guest) + ["clipboard=vnc"] * clipboard_blocks(cluster, guest),
        "mapped-resources": sorted(mapped),
        "mapped-resource-info": mapped,
        **_dependents(call, guest),
        **({"has-dbus-vmstate": 1} if cluster.version >= 9 else {}),
    }


@route(f"GET {CT}/migrate", {"target": tables.NODE}, MIGRATE, versions=(9,))
def container_preconditions(call: Call) -> Json:
    guest = _unlocked_guest(call)
    obstacles = _obstacles_by_node(call, guest)
    return {
        "running": int(guest.running),
        "allowed-nodes": [node for node, found in obstacles.items() if not found],
        "not-allowed-nodes": {node: found for node, found in obstacles.items() if found},
        **_dependents(call, guest),
    }


def _storage_map(call: Call, target: str) -> dict[str, str]:
    mapping = parse_storage_map(call.params.get("targetstorage") or call.params.get("target-storage", ""))
    content, purpose = ("images", "vm images") if call.kind == "qemu" else ("rootdir", "CT rootdirs")
    for name in mapping.values():
        call.need(f"/vms/{call.vmid}", "VM.Config.Disk")
        storage = call.cluster.storage(name, target)
        call.need(f"/storage/{name}", "Datastore.AllocateSpace")
        if not storage.holds(content):
            raise ApiError(f"storage '{name}' does not support {purpose}")
    return mapping


@route(f"POST {VM}/migrate", tables.VM_MIGRATE, MIGRATE)
@route(f"POST {CT}/migrate", tables.CT_MIGRATE, MIGRATE)
def migrate(call: Call) -> str:
    cluster, target = call.cluster, call.params["target"]
    if target == call.node:
        raise bad_parameters({"target": "target is local node."})
    cluster.check_quorum()
    cluster.member(target)
    guest = call.guest()
    move = Move(
        cluster,
        call.kind,
        target,
        online=call.flag("online"),
        restart=call.flag("restart"),
        with_local_disks=call.flag("with-local-disks"),
        with_conntrack_state=call.flag("with-conntrack-state"),
        storage_map=_storage_map(call, target),
    )
    move.check_request(guest)
    # HA is told the target and nothing else.
    if cluster.ha.manages(guest.vmid):
        return call.start_task("hamigrate", partial(cluster.ha.request_move, cluster.ha.services[guest.vmid], target))
    return call.start_task("qmigrate" if guest.is_vm else "vzmigrate", move.run)
