"""Storages' settings and snippets, replication jobs, and guests' snapshots."""

from __future__ import annotations

from lab.proxmox import tables
from lab.proxmox.api.guests import AUDIT, CT, VM
from lab.proxmox.model import Json, ReplicationJob
from lab.proxmox.routing import Call, route
from lab.proxmox.volumes import snippets

SEES_STORAGE = ("Datastore.Audit", "Datastore.AllocateSpace")


@route("GET /storage", tables.STORAGE_SETTINGS)
def settings(call: Call) -> list[Json]:
    return [
        {"storage": storage.name, "type": storage.kind, "content": storage.content}
        | ({"shared": 1} if storage.shared else {})
        | ({"nodes": ",".join(storage.nodes)} if storage.nodes else {})
        | ({"snapshot-as-volume-chain": 1} if storage.volume_chain else {})
        for storage in call.cluster.storages.values()
        if call.may(f"/storage/{storage.name}", *SEES_STORAGE) and call.params.get("type") in {None, storage.kind}
    ]


@route("GET /nodes/{node}/storage/{storage}/content", tables.CONTENT)
def content(call: Call) -> list[Json]:
    """Snippets alone. They have no owner, so without Datastore.Allocate they are left out in silence."""
    cluster, name = call.cluster, call.params["storage"]
    call.need(f"/storage/{name}", *SEES_STORAGE)
    listed = cluster.storage(name, call.node).holds("snippets") and call.params.get("content") in {None, "snippets"}
    if not listed or not call.may(f"/storage/{name}", "Datastore.Allocate"):
        return []
    known = {*cluster.snippets, *(volid for guest in cluster.guests.values() for volid in snippets(guest))}
    return [
        {"volid": volid, "content": "snippets", "format": "snippet", "size": 512}
        for volid in sorted(known)
        if volid.startswith(f"{name}:") and cluster.has_snippet(volid, call.node)
    ]


def _jobs(call: Call) -> list[tuple[Json, ReplicationJob]]:
    def row(vmid: int, number: int, job: ReplicationJob) -> Json:
        ends = {"source": call.cluster.guests[vmid].node, "target": job.target}
        removal = {"remove_job": "full"} if job.removing else {}
        return {"id": f"{vmid}-{number}", "guest": vmid, "jobnum": number, "type": "local", **ends, **removal}

    return [
        (row(vmid, number, job), job)
        for vmid, jobs in call.cluster.replication.items()
        if call.may(f"/vms/{vmid}", "VM.Audit")
        for number, job in enumerate(jobs)
    ]


@route("GET /cluster/replication")
def replication(call: Call) -> list[Json]:
    return [row for row, _ in _jobs(call)]


@route("GET /nodes/{node}/replication", {"guest": tables.VMID})
def replication_status(call: Call) -> list[Json]:
    return [
        row
        | dict.fromkeys(("last_sync", "last_try"), 1_798_620_000 if job.synced else 0)
        | {"fail_count": 0, "vmtype": call.cluster.guests[row["guest"]].kind}
        | ({"pid": 4242} if job.syncing else {})
        for row, job in _jobs(call)
        if row["source"] == call.node and call.params.get("guest") in {None, row["guest"]}
    ]


@route(f"GET {VM}/snapshot", needs=AUDIT)
@route(f"GET {CT}/snapshot", needs=AUDIT)
def snapshots(call: Call) -> list[Json]:
    guest = call.guest()
    rows = [{"name": name, "description": "", "snaptime": 1_798_620_000} for name in guest.all_snapshots]
    parent = {"parent": guest.config["parent"]} if "parent" in guest.config else {}
    return [*rows, {"name": "current", "description": "You are here!", "running": int(guest.running), **parent}]
