"""VM hosts, under both of their names, and the lists of their VMs and of their clusters."""

from __future__ import annotations

from lab.maas import capacity, composing, records
from lab.maas.compose_form import read_order
from lab.maas.errors import ApiError, missing
from lab.maas.model import API, ARCHITECTURE, Instance, Json, Machine, VmHost
from lab.maas.node_records import virtual_machine_id
from lab.maas.routing import Call, Resource

HOSTS = Resource("VmHosts", "vm-hosts/", removable=True)
HOST = Resource("VmHost", "vm-hosts/{id}/", removable=True)
Resource("Pods", "pods/", removable=True, handlers=HOSTS.handlers)
Resource("Pod", "pods/{id}/", removable=True, handlers=HOST.handlers)


def _pools(host: VmHost, used: capacity.Usage) -> list[Json]:
    return [
        {
            # libvirt knows a pool by a UUID, and LXD by its name.
            "id": name if host.type == "lxd" else f"00000000-0000-4000-8000-{host.id:08x}{index:04x}",
            "name": name,
            "type": "zfs" if host.type == "lxd" else "dir",
            "path": f"/srv/{name}",
            "total": total,
            "used": used.storage[name],
            "available": total - used.storage[name],
            "default": index == 0,
        }
        for index, (name, total) in enumerate(host.storage.items())
    ]


def _record(call: Call, host: VmHost, usage: capacity.Usage | None = None) -> Json:
    usage = usage or capacity.usage(call.maas)[host.name]
    total = {"cores": host.cores, "memory": host.memory, "local_storage": sum(host.storage.values())}
    used = {"cores": usage.cores, "memory": usage.memory, "local_storage": usage.storage.total()}
    return {
        "id": host.id,
        "name": host.name,
        "type": host.type,
        "version": "5.21" if host.type == "lxd" else "8.0.0",
        "tags": [*host.tags],
        "zone": records.zone(call.maas, host.zone),
        "pool": records.pool(call.maas, host.pool),
        "host": {"system_id": host.node and host.node.system_id, "__incomplete__": True},
        "total": total,
        "used": used,
        "available": {name: total[name] - used[name] for name in total},
        "cpu_over_commit_ratio": host.cpu_ratio,
        "memory_over_commit_ratio": host.memory_ratio,
        "storage_pools": _pools(host, usage),
        "architectures": [ARCHITECTURE],
        "capabilities": ["composable", "dynamic_local_storage", "over_commit", "storage_pools"],
        "default_macvlan_mode": None,
        "resource_uri": f"{API}vm-hosts/{host.id}/",
    }


def _host(call: Call) -> VmHost:
    for host in call.maas.hosts.values():
        if str(host.id) == call.key:
            return host
    raise missing("Pod")


def _host_to_change(call: Call) -> VmHost:
    call.need_admin("This method is reserved for admin users.")
    return _host(call)


def _tag(call: Call) -> str:
    if "tag" not in call.data:
        raise ApiError(400, "No provided tag!")
    return call.data["tag"]


@HOSTS.on("GET")
def list_hosts(call: Call) -> list[Json]:
    usage = capacity.usage(call.maas)
    return [_record(call, host, usage[name]) for name, host in call.maas.hosts.items()]


@HOST.on("GET")
def read(call: Call) -> Json:
    return _record(call, _host(call))


@HOST.on("POST", "compose")
def compose(call: Call) -> Json:
    host = _host_to_change(call)
    machine = composing.compose(call.maas, host, read_order(call.maas, host, call.data), call.user.name)
    return {"system_id": machine.system_id, "resource_uri": f"{API}machines/{machine.system_id}/"}


@HOST.on("POST", "refresh")
def refresh(call: Call) -> Json:
    host = _host_to_change(call)
    composing.refresh(call.maas, host, call.user.name)
    return _record(call, host)


@HOST.on("POST", "add_tag")
def add_tag(call: Call) -> Json:
    host, tag = _host_to_change(call), _tag(call)
    if "," in tag:
        raise ApiError(400, 'Tag may not contain a ",".')
    if tag not in host.tags:
        host.tags.append(tag)
    return _record(call, host)


@HOST.on("POST", "remove_tag")
def remove_tag(call: Call) -> Json:
    host, tag = _host_to_change(call), _tag(call)
    if tag in host.tags:
        host.tags.remove(tag)
    return _record(call, host)


def _virtual_machine(serial: int, vm: Machine | Instance, host: VmHost) -> Json:
    if isinstance(vm, Machine):
        own = {"identifier": vm.instance, "project": "maas" if host.type == "lxd" else ""}
        own["machine_id"] = None if vm.unlinked else vm.id
    else:
        own = {"identifier": vm.name, "project": vm.project, "machine_id": None}
    return own | {
        "id": virtual_machine_id(serial),
        "bmc_id": host.id,
        "unpinned_cores": vm.cores,
        "pinned_cores": [],
        "memory": vm.memory,
        "hugepages_backed": False,
        "resource_uri": f"{API}virtual-machines/{virtual_machine_id(serial)}",
    }


@Resource("VirtualMachines", "virtual-machines/", hidden=True, removable=True).on("GET")
def virtual_machines(call: Call) -> list[Json]:
    """Any user sees all of them, and there are no filters."""
    maas = call.maas
    vms: dict[int, Machine | Instance] = {**{vm.id: vm for vm in maas.vms}, **maas.foreign}
    return [
        _virtual_machine(serial, vm, maas.hosts[vm.host]) for serial, vm in sorted(vms.items()) if vm.host in maas.hosts
    ]


def _cluster(call: Call, number: int, name: str) -> Json:
    """Nothing in it says which VM hosts are its members."""
    members = [_record(call, host) for host in call.maas.hosts.values() if host.cluster == name]
    units = {"cores": 1, "memory": 2**20, "local_storage": 1}
    pools: dict[str, Json] = {}
    for pool in (pool for member in members for pool in member["storage_pools"]):
        sums = dict.fromkeys(("free", "total", "allocated_tracked", "allocated_other"), 0)
        sums = pools.setdefault(pool["name"], sums | {"path": pool["name"], "backend": pool["type"]})
        for ours, theirs in (("free", "available"), ("total", "total"), ("allocated_tracked", "used")):
            sums[ours] += pool[theirs]
    return {
        "id": number,
        "name": name,
        "project": "maas",
        "version": members[0]["version"],
        "vmhost_count": len(members),
        "vm_count": sum(call.maas.hosts[vm.host or ""].cluster == name for vm in call.maas.vms),
        **{
            part: {key: unit * sum(member[part][key] for member in members) for key, unit in units.items()}
            for part in ("total", "used", "available")
        },
        "storage_pools": pools,
        "resource_uri": f"{API}vm-clusters/{number}",
    }


@Resource("VmClusters", "vm-clusters/", removable=True).on("GET")
def clusters(call: Call) -> list[Json]:
    names = dict.fromkeys(host.cluster for host in call.maas.hosts.values() if host.cluster)
    return [_cluster(call, number, name) for number, name in enumerate(names, 1)]
