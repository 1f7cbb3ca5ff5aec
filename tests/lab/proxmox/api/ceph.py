"""Ceph's status, daemons, pools and flags."""

from __future__ import annotations

from lab.proxmox import tables
from lab.proxmox.ceph import FLAGS, Ceph
from lab.proxmox.errors import ApiError
from lab.proxmox.model import Json
from lab.proxmox.routing import Call, route


def _ceph(call: Call) -> Ceph:
    ceph = call.cluster.ceph
    if ceph is None or call.node not in ceph.nodes:
        raise ApiError("binary not installed: /usr/bin/ceph-mon")
    if not ceph.has_quorum:
        raise ApiError("got timeout")
    return ceph


@route("GET /nodes/{node}/ceph/status")
def status(call: Call) -> Json:
    call.need("/", "Sys.Audit", "Datastore.Audit")
    return _ceph(call).status()


@route("GET /nodes/{node}/ceph/osd")
def osds(call: Call) -> Json:
    call.need("/", "Sys.Audit", "Datastore.Audit")
    return _ceph(call).tree()


@route("GET /nodes/{node}/ceph/mgr")
@route("GET /nodes/{node}/ceph/mds")
def daemons(call: Call) -> list[Json]:
    call.need("/", "Sys.Audit", "Datastore.Audit")
    return _ceph(call).daemons(call.path.rpartition("/")[2])


@route("GET /nodes/{node}/ceph/pool")
def pools(call: Call) -> list[Json]:
    call.need("/", "Sys.Audit", "Datastore.Audit")
    return _ceph(call).pool_rows()


@route("GET /nodes/{node}/ceph/crush")
def crush(call: Call) -> str:
    call.need("/", "Sys.Audit", "Datastore.Audit")
    return _ceph(call).crush_text()


@route("GET /cluster/ceph/metadata", tables.CEPH_METADATA)
def metadata(call: Call) -> Json:
    call.need("/", "Sys.Audit", "Datastore.Audit")
    return {"node": {}} if call.params.get("scope") == "versions" else _ceph(call).metadata()


@route("GET /nodes/{node}/ceph/cfg/db")
def settings(call: Call) -> list[Json]:
    call.need("/", "Sys.Audit", "Datastore.Audit")
    return [{"level": "basic", "can_update_at_runtime": 1, "mask": "", **row} for row in _ceph(call).settings]


@route("GET /nodes/{node}/ceph/cmd-safety", tables.CEPH_SAFETY, ("/", "Sys.Audit"))
def safety(call: Call) -> Json:
    objection = _ceph(call).objection_to_stopping(call.params["service"], call.params["id"])
    return {"safe": objection is None} | ({"status": objection} if objection else {})


@route("GET /cluster/ceph/flags", needs=("/", "Sys.Audit"))
def flags(call: Call) -> list[Json]:
    raised = _ceph(call).flags
    return [{"name": name, "description": name, "value": int(name in raised)} for name in sorted(FLAGS.split())]


@route("PUT /cluster/ceph/flags/{flag}", {"value": tables.required(tables.FLAG)}, needs=("/", "Sys.Modify"))
def set_flag(call: Call) -> None:
    raised = _ceph(call).flags
    (raised.add if call.flag("value") else raised.discard)(call.params["flag"])
