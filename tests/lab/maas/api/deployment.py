"""The operations that change a machine's status or power."""

from __future__ import annotations

import base64

from lab.maas import images, lifecycle, networks, power
from lab.maas.api.machines import MACHINE, evict_vm_host, is_true
from lab.maas.errors import ApiError, invalid
from lab.maas.model import Json, Machine
from lab.maas.node_records import node
from lab.maas.routing import Call

RELEASABLE = {
    "Allocated",
    "Reserved",
    "Broken",
    "Deploying",
    "Deployed",
    "Failed deployment",
    "Failed disk erasing",
    "Releasing failed",
}
COMMISSIONABLE = {"New", "Ready", "Broken", "Failed commissioning"}


def _user_data(call: Call) -> str | None:
    """What the machine would be served. Text that is not base64 is served as it is."""
    text = call.form.get("user_data")
    if text is None:
        return None
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
    except ValueError:
        return text


def _install(call: Call, machine: Machine, image: str, kernel: str) -> Json:
    # Addresses are claimed at the start, but too late for the reply.
    known = [*machine.ip_addresses]
    networks.claim_addresses(call.maas, machine)
    if machine.status == "Ready":
        lifecycle.allocate(machine, call.user.name, call.data.get("agent_name", ""))
    machine.osystem, _, machine.distro_series = image.partition("/")
    machine.hwe_kernel, machine.user_data = kernel, _user_data(call)
    lifecycle.deploy(call.maas, machine)
    return node(call.maas, machine) | {"ip_addresses": known}


@MACHINE.on("POST", "deploy")
def deploy(call: Call) -> Json:
    """There is no `osystem` parameter. The system goes into `distro_series`."""
    machine = call.machine()
    if machine.status not in {"Ready", "Allocated"}:
        raise ApiError(409, f"Can't deploy a machine that is in the '{machine.status}' state")
    image = images.find_image(call.maas, call.form.get("distro_series") or call.maas.default_series)
    return _install(call, machine, image, images.find_kernel(call.maas, image, call.form.get("hwe_kernel", "")))


@MACHINE.on("POST", "release")
def release(call: Call) -> Json:
    machine = call.machine()
    if machine.status in RELEASABLE:
        evict_vm_host(call.maas, machine, is_true(call.data.get("force", "")))
        lifecycle.release(call.maas, machine)
    elif machine.status not in {"Ready", "Releasing"}:
        raise ApiError(409, f"Machine cannot be released in its current state ('{machine.status}').")
    return node(call.maas, machine)


@MACHINE.on("POST", "commission")
def commission(call: Call) -> Json:
    machine = call.machine()
    call.need_admin()
    if machine.status not in COMMISSIONABLE:
        raise invalid("__all__", "Commission is not available because of the current state of the node.")
    lifecycle.commission(call.maas, machine, call.user.name)
    return node(call.maas, machine)


@MACHINE.on("POST", "abort")
def abort(call: Call) -> Json:
    machine = call.machine()
    if machine.status not in lifecycle.ABORTED:
        raise ApiError(409, f"Cannot abort in current state: node {machine.system_id} is in state {machine.status}.")
    # MAAS changes the status only after it has written the reply.
    before = node(call.maas, machine)
    lifecycle.abort(call.maas, machine)
    return before


@MACHINE.on("POST", "power_on")
def power_on(call: Call) -> Json:
    """Deploys a machine that is only Allocated. Otherwise it replaces the user data, even with none."""
    machine = call.machine()
    if machine.owner is None:
        raise ApiError(409, "Can't start node: it hasn't been allocated.")
    if machine.status == "Allocated":
        image = images.find_image(call.maas, machine.distro_series or call.maas.default_series)
        return _install(call, machine, image, images.find_kernel(call.maas, image, ""))
    power.switch(call.maas, machine, "on")
    machine.user_data = _user_data(call)
    return node(call.maas, machine)


@MACHINE.on("POST", "power_off")
def power_off(call: Call) -> Json:
    """Works in every status, and takes any word as `stop_mode`."""
    machine = call.machine()
    power.switch(call.maas, machine, "off")
    machine.power_offs += 1
    machine.stop_modes.append(call.form.get("stop_mode", "hard"))
    return node(call.maas, machine)


@MACHINE.on("GET", "query_power_state")
def query_power_state(call: Call) -> Json:
    return {"state": power.query(call.maas, call.machine(even_locked=True))}
