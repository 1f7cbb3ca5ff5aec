"""The /lab/ endpoints, through which another process sees and ends the simulator."""

from __future__ import annotations

import threading

from lab.maas.model import Json, Machine, VmHost
from lab.maas.state import State


def _vm(vm: Machine) -> Json:
    fields = ("system_id", "host", "status", "power", "user_data", "power_offs", "cores", "memory", "zone")
    return {name: getattr(vm, name) for name in fields} | {"tags": sorted(vm.tags), "ip_addresses": [*vm.ip_addresses]}


def _host(host: VmHost) -> Json:
    machine_tags = sorted(host.node.tags) if host.node else []
    return {"id": host.id, "zone": host.zone, "tags": [*host.tags], "machine_tags": machine_tags}


def snapshot(maas: State) -> Json:
    with maas.lock:
        return {
            "vms": {vm.hostname: _vm(vm) for vm in maas.vms},
            "hosts": {name: _host(host) for name, host in maas.hosts.items()},
            "tags": {name: {"comment": tag.comment} for name, tag in maas.tags.items()},
            "orphans": maas.orphans,
            "writes": len(maas.writes),
        }


def answer(maas: State, request: str, asked_to_quit: threading.Event) -> tuple[int, Json]:
    if request == "GET /lab/state":
        return 200, snapshot(maas)
    if request == "POST /lab/quit":
        asked_to_quit.set()
        return 200, {}
    return 404, {}
