"""Resource pools."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from lab.proxmox import tables
from lab.proxmox.api.resources import guest_row, storage_row
from lab.proxmox.errors import ApiError
from lab.proxmox.model import Json, Pool, split_list
from lab.proxmox.routing import Call, route

ALLOCATE = ("/pool/{poolid}", "Pool.Allocate")


@contextmanager
def _cluster_lock(call: Call, action: str) -> Iterator[None]:
    if not call.cluster.quorate:
        raise ApiError(f"{action} failed: cfs-lock 'file-user_cfg' error: no quorum!")
    try:
        yield
    except ApiError as error:
        raise ApiError(f"{action} failed: {error.text}") from error


def _existing(call: Call) -> Pool:
    poolid = call.params["poolid"]
    if poolid not in call.cluster.pools:
        raise ApiError(f"pool '{poolid}' does not exist")
    return call.cluster.pools[poolid]


def _row(poolid: str, pool: Pool) -> Json:
    return {"poolid": poolid} | ({"comment": pool.comment} if pool.comment else {})


@route("GET /pools", tables.POOL_LIST)
def read(call: Call) -> list[Json]:
    cluster = call.cluster
    if "poolid" not in call.params:
        return [
            _row(name, pool) for name, pool in sorted(cluster.pools.items()) if call.may(f"/pool/{name}", "Pool.Audit")
        ]
    # Proxmox asks whether the caller has Pool.Audit here too, and then ignores the answer.
    pool = _existing(call)
    members = [guest_row(call, cluster.guests[vmid]) for vmid in sorted(pool.guests) if vmid in cluster.guests]
    members += [storage_row(call, cluster.storages[name], call.node) for name in sorted(pool.storages)]
    wanted = [member for member in members if call.params.get("type") in {None, member["type"]}]
    return [_row(call.params["poolid"], pool) | {"members": wanted}]


@route("POST /pools", tables.POOL_CREATE, ALLOCATE)
def create(call: Call) -> None:
    pools, poolid = call.cluster.pools, call.params["poolid"]
    parent, _, leaf = poolid.rpartition("/")
    with _cluster_lock(call, "create pool"):
        if poolid in pools:
            raise ApiError(f"pool '{poolid}' already exists")
        if parent and parent not in pools:
            raise ApiError(f"parent '{parent}' of pool '{poolid}' does not exist")
        if call.cluster.version >= 9 and not leaf[0].isalpha():
            raise ApiError("pool name must start with a letter")
        pools[poolid] = Pool(call.params.get("comment", ""))


def _check_guest_change(call: Call, vmid: int) -> None:
    call.need(f"/vms/{vmid}", "Permissions.Modify", "VM.Allocate")
    current = call.cluster.pool_of(vmid)
    if call.flag("delete"):
        if current != call.params["poolid"]:
            raise ApiError(f"VM {vmid} is not a pool member")
    elif current == call.params["poolid"]:
        raise ApiError(f"VM {vmid} is already a pool member")
    elif current and not call.flag("allow-move"):
        raise ApiError(f"VM {vmid} belongs already to pool '{current}' and 'allow-move' is not set")


@route("PUT /pools", tables.POOL_UPDATE, ALLOCATE)
def update(call: Call) -> None:
    vmids = {int(vmid) for vmid in split_list(call.params.get("vms", ""))}
    storages = set(split_list(call.params.get("storage", "")))
    with _cluster_lock(call, "update pools"):
        pool = _existing(call)
        for vmid in vmids:
            _check_guest_change(call, vmid)
        for name in storages:
            call.need(f"/storage/{call.cluster.storage(name).name}", "Permissions.Modify", "Datastore.Allocate")
    pool.comment = call.params.get("comment", pool.comment)
    for other in call.cluster.pools.values():
        other.guests -= vmids
    pool.storages -= storages
    if not call.flag("delete"):
        pool.guests |= vmids
        pool.storages |= storages


@route("DELETE /pools", tables.POOL_DELETE, ALLOCATE)
def delete(call: Call) -> None:
    cluster, poolid = call.cluster, call.params["poolid"]
    with _cluster_lock(call, "delete pool"):
        pool = _existing(call)
        contents = [f"pool '{name}'" for name in sorted(cluster.pools) if name.startswith(f"{poolid}/")]
        contents += [f"VM {vmid}" for vmid in sorted(pool.guests) if vmid in cluster.guests]
        contents += [f"storage '{name}'" for name in sorted(pool.storages)]
        if contents:
            raise ApiError(f"pool '{poolid}' is not empty (contains {contents[0]})")
    del cluster.pools[poolid]
    cluster.access.forget_path(f"/pool/{poolid}")
