"""Allocate, which composes a VM when it is not told which machine to take and finds none."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from lab.maas import composing, filters, lifecycle
from lab.maas.api.machines import MACHINES, is_true
from lab.maas.compose_form import read_order
from lab.maas.errors import ApiError
from lab.maas.model import Json, Machine, Params, VmHost
from lab.maas.node_records import node
from lab.maas.routing import Call


@MACHINES.on("POST", "allocate")
def allocate(call: Call) -> Json:
    maas, system_id = call.maas, call.form.get("system_id")
    wanted = filters.for_allocation(maas, call.request.data or {})
    ready = (m for m in maas.machines.values() if m.status == "Ready" and not m.controller and m.visible_to(call.user))
    machine = min(filters.select(ready, wanted), key=lambda m: m.cores + m.memory / 1024, default=None)
    # In 3.2 even a system ID does not keep it from composing.
    may_compose = maas.has_vm_hosts and (system_id is None or maas.release < (3, 3))
    if machine is None and may_compose:
        machine = _compose(call, wanted)
    if machine is None:
        if system_id:
            raise ApiError(409, f"No machine with system ID {system_id} available.")
        raise ApiError(
            409, f"No available machine matches constraints: {wanted}" if wanted else "No machine available."
        )
    if not is_true(call.form.get("dry_run", "")):
        lifecycle.allocate(machine, call.user.name, call.data.get("agent_name", ""))
    return node(maas, machine) | {"constraints_by_type": {}}


def _compose(call: Call, wanted: Params) -> Machine | None:
    """The name and the pool that were asked for play no part."""
    given = {name: call.data.get(name, "") for name in ("storage", "interfaces")}
    for name, constraint in (("cores", "cpu_count"), ("memory", "mem")):
        if constraint in wanted:
            given[name] = str(int(min(map(float, wanted[constraint]))))
    for host in call.maas.hosts.values():
        if _suits(host, wanted):
            with suppress(ApiError):
                order = replace(read_order(call.maas, host, given), skip_commissioning=True, dynamic=True)
                return composing.compose(call.maas, host, order, call.user.name)
    return None


def _suits(host: VmHost, wanted: Params) -> bool:
    own = {"zone": host.zone, "pod": host.name, "pod_type": host.type}
    return (
        all(
            value in wanted.get(name, [value]) and value not in wanted.get(f"not_{name}", [])
            for name, value in own.items()
        )
        and set(host.tags).issuperset(wanted.get("tags", []))
        and not ("not_tags" in wanted and set(host.tags).issuperset(wanted["not_tags"]))
    )
