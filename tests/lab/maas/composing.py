"""Creating VMs, and finding those that MAAS has no record of."""

from __future__ import annotations

import re
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from lab.maas import capacity, hypervisor, lifecycle, networks
from lab.maas.errors import ApiError, invalid
from lab.maas.model import Instance, Machine, Nic, Params, VmHost
from lab.maas.state import State
from lab.serving import TICK_SECONDS

TIMEOUT_SECONDS = 120
TAG_NAME = r"[a-zA-Z0-9_-]+"
# Stricter than the compose form. A name that passes the form and fails this is replaced without a word.
KEPT_NAME = r"[a-zA-Z][a-zA-Z0-9-]+"


@dataclass(kw_only=True)
class Order:
    hostname: str
    cores: int
    memory: int
    disks: list[capacity.WantedDisk]
    interfaces: dict[str, Params] = field(default_factory=dict)
    zone: str = "default"
    pool: str
    domain: str = "maas"
    skip_commissioning: bool = False
    dynamic: bool = False


def random_name(maas: State) -> str:
    return f"stray-otter-{next(maas.serials)}"


def duplicate(hostname: str) -> ApiError:
    return invalid("hostname", f'Node with hostname "{hostname}" already exists')


def compose(maas: State, host: VmHost, order: Order, user: str) -> Machine:
    capacity.check_room(maas, host, order.cores, order.memory)
    nics = networks.attach(maas, host, order.interfaces)
    new_tags = set(host.tags) - maas.tags.keys()
    if problem := hypervisor.out_of_reach(maas, host) or hypervisor.lacks_a_network(maas, host):
        raise _driver_failure(problem)
    _wait_for_hypervisor(maas, order)
    instance = _create(maas, host, order)
    # Whatever goes wrong from here on leaves the VM behind.
    if maas.faults.take_failure("composing", order.hostname):
        raise ApiError(
            503, f"Unable to compose a machine because '{host.type}' driver timed out after {TIMEOUT_SECONDS} seconds."
        )
    if maas.name_taken(order.hostname):
        raise duplicate(order.hostname)
    # The request's transaction cannot see a tag that was made meanwhile, so it collides when it makes the tag too.
    # MAAS rolls its database back and runs the whole request again.
    if not new_tags.isdisjoint(maas.tags) or maas.faults.take_failure("committing", order.hostname):
        return compose(maas, host, order, user)
    networks.reserve(maas, nics)
    machine = _record(
        maas, instance, nics, zone=order.zone, pool=order.pool, domain=order.domain, dynamic=order.dynamic
    )
    if order.skip_commissioning:
        machine.status = "Ready"
    else:
        lifecycle.commission(maas, machine, user)
    return machine


def _driver_failure(problem: str) -> ApiError:
    return ApiError(503, f"Unable to compose machine because: Failed talking to pod: {problem}")


def _wait_for_hypervisor(maas: State, order: Order) -> None:
    """Other requests run meanwhile, which is how hosts get overbooked and names get used twice."""
    # Allocate composes under MAAS's one allocation lock.
    if order.dynamic:
        return
    gate = maas.faults.take_hold("composing", order.hostname)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    unlocked = threading.Condition(maas.lock)
    unlocked.wait(maas.compose_seconds)
    while gate and not gate.released and time.monotonic() < deadline:
        unlocked.wait(TICK_SECONDS)


def _create(maas: State, host: VmHost, order: Order) -> Instance:
    disks = capacity.place_disks(maas, host, order.disks)
    existing = {*maas.orphans, *((vm.moved_to or vm.host, vm.instance) for vm in maas.vms)}
    if any((member.name, order.hostname) in existing for member in maas.members(host)):
        raise _driver_failure(
            'Failed creating instance record: Add instance info to the database: This "instances" entry already exists'
            if host.type == "lxd"
            else f"domain '{order.hostname}' already exists"
        )
    maas.strays.append(
        Instance(host=host.name, name=order.hostname, cores=order.cores, memory=order.memory, disks=disks)
    )
    return maas.strays[-1]


def _record(maas: State, instance: Instance, nics: list[Nic], **fields: Any) -> Machine:
    host = maas.hosts[instance.host]
    # A VM host may carry any string as a tag, but a machine may not.
    if not all(re.fullmatch(TAG_NAME, tag) for tag in host.tags):
        raise invalid("name", "Enter a valid value.")
    keeps_name = re.fullmatch(KEPT_NAME, instance.name) and not maas.name_taken(instance.name)
    maas.strays.remove(instance)
    machine = maas.enlist(
        hostname=instance.name if keeps_name else random_name(maas),
        instance=instance.name,
        host=host.name,
        parent=host.node and host.node.system_id,
        power_type=host.type,
        cores=instance.cores,
        memory=instance.memory,
        disks=instance.disks,
        nics=nics,
        tags=set(host.tags),
        commissioned=False,
        **fields,
    )
    networks.release_addresses(machine)
    return machine


def refresh(maas: State, host: VmHost, user: str) -> None:
    """One member of a cluster stands for all of them."""
    for member in maas.members(host):
        _refresh_one(maas, member, user)


def _refresh_one(maas: State, host: VmHost, user: str) -> None:
    for vm in maas.vms:
        if vm.moved_to == host.name:
            vm.host, vm.moved_to, vm.unlinked = host.name, None, True
        elif vm.moved_to and vm.host == host.name:
            lifecycle.delete(maas, vm)
    for stray in [stray for stray in maas.strays if stray.host == host.name]:
        machine = _record(maas, stray, networks.attach(maas, host, {}), zone=host.zone, pool=host.pool)
        lifecycle.commission(maas, machine, user)
