"""Reading, locking, annotating and deleting machines and other nodes."""

from __future__ import annotations

import re

from lab.maas import filters, lifecycle
from lab.maas.errors import ApiError, missing
from lab.maas.model import Json, Machine
from lab.maas.node_records import node
from lab.maas.routing import Call, Resource
from lab.maas.state import State

MACHINES = Resource("Machines", "machines/", has_anonymous=True)
MACHINE = Resource("Machine", "machines/{system_id}/")


def is_true(text: str) -> bool:
    return text.lower() in {"true", "t", "yes", "y", "on", "1"}


def _matching(call: Call) -> list[Machine]:
    visible = (machine for machine in call.maas.machines.values() if machine.visible_to(call.user))
    return filters.select(visible, filters.for_listing(call.maas, call.request.query))


def evict_vm_host(maas: State, machine: Machine, force: bool) -> None:
    """A machine cannot be released or deleted while it is a VM host."""
    names = [name for name, host in maas.hosts.items() if host.node is machine and maas.has_vm_hosts]
    if names and not force:
        raise ApiError(400, f"The following VM hosts must be removed first: {', '.join(names)}")
    for vm in maas.vms:
        if vm.host in names:
            lifecycle.delete(maas, vm)
    for name in names:
        del maas.hosts[name]


@MACHINES.on("GET")
def list_machines(call: Call) -> list[Json]:
    return [node(call.maas, machine) for machine in _matching(call) if not machine.controller]


@Resource("Nodes", "nodes/", has_anonymous=True).on("GET")
def list_nodes(call: Call) -> list[Json]:
    return [node(call.maas, machine) for machine in sorted(_matching(call), key=lambda machine: machine.controller)]


@MACHINE.on("GET")
def read(call: Call) -> Json:
    return node(call.maas, call.machine(even_locked=True))


@Resource("Node", "nodes/{system_id}/").on("GET")
def read_node(call: Call) -> Json:
    """Anybody may read a controller, although only an admin finds it in a list."""
    machine = call.maas.machines.get(call.key)
    if machine is None:
        raise missing("Node")
    return node(call.maas, machine) if machine.controller else read(call)


@MACHINE.on("DELETE")
def delete(call: Call) -> None:
    machine = call.machine()
    call.need_admin()
    evict_vm_host(call.maas, machine, is_true(call.request.query.get("force", [""])[-1]))
    lifecycle.delete(call.maas, machine)


@MACHINE.on("POST", "lock")
def lock(call: Call) -> Json:
    machine = call.machine(even_locked=True)
    if machine.locked:
        raise ApiError(409, "Machine is already locked")
    if machine.status not in {"Deploying", "Deployed"}:
        raise ApiError(409, "Can't lock, node is not deployed or deploying")
    machine.locked = True
    return node(call.maas, machine)


@MACHINE.on("POST", "unlock")
def unlock(call: Call) -> Json:
    machine = call.machine(even_locked=True)
    if not machine.locked:
        raise ApiError(409, "Machine is not locked")
    machine.locked = False
    return node(call.maas, machine)


@MACHINE.on("POST", "set_workload_annotations")
def annotate(call: Call) -> Json:
    machine = call.machine()
    if machine.owner != call.user.name:
        raise ApiError(409, "Cannot set workload annotation: it hasn't been acquired.")
    if not all(re.fullmatch(r"[\w.-]+", key) for key in call.form):
        raise ApiError(500, "Invalid character in key name")
    machine.annotations = {key: value for key, value in (machine.annotations | call.form).items() if value}
    return node(call.maas, machine)
