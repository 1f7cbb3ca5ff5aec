"""How a machine moves from one status to the next."""

from __future__ import annotations

from collections.abc import Callable

from lab.maas import hypervisor, networks
from lab.maas.model import Instance, Machine
from lab.maas.state import State

FAILED = {
    "Commissioning": "Failed commissioning",
    "Testing": "Failed testing",
    "Deploying": "Failed deployment",
    "Releasing": "Releasing failed",
}
ABORTED = {"Commissioning": "New", "Testing": "Ready", "Deploying": "Allocated"}


def _enter(machine: Machine, status: str) -> None:
    machine.status = machine.status_message = status


def _stage(maas: State, machine: Machine, status: str, then: Callable[[State, Machine], None]) -> None:
    def finish() -> None:
        # A test may have set another status by hand.
        if machine.status != status:
            return
        if fault := maas.faults.take_failure(status.lower(), machine.hostname):
            _fail(machine, fault.message)
        else:
            then(maas, machine)

    _enter(machine, status)
    gate = maas.faults.take_hold(status.lower(), machine.hostname)
    maas.clock.start((machine.system_id, "status"), status, maas.stage_seconds, finish, gate)


def _fail(machine: Machine, message: str) -> None:
    if machine.status == "Commissioning":
        machine.owner = None
    machine.status, machine.error = FAILED[machine.status], message
    machine.status_message = f"Marking node failed - {message}"


def commission(maas: State, machine: Machine, user: str) -> None:
    machine.owner, machine.power = user, "on"
    _stage(maas, machine, "Commissioning", _test)


def _test(maas: State, machine: Machine) -> None:
    machine.commissioned = True
    _stage(maas, machine, "Testing", _ready)


def _ready(maas: State, machine: Machine) -> None:
    machine.owner, machine.power = None, "off"
    _enter(machine, "Ready")


def allocate(machine: Machine, user: str, agent_name: str) -> None:
    machine.owner, machine.agent_name, machine.status = user, agent_name, "Allocated"


def deploy(maas: State, machine: Machine) -> None:
    machine.power = "on"
    _stage(maas, machine, "Deploying", lambda _, machine: _enter(machine, "Deployed"))


def abort(maas: State, machine: Machine) -> None:
    maas.clock.cancel(machine.system_id)
    if machine.status != "Deploying":
        machine.owner = None
    machine.power = "off"
    _enter(machine, ABORTED[machine.status])


def release(maas: State, machine: Machine) -> None:
    maas.clock.cancel(machine.system_id)
    machine.agent_name = machine.osystem = machine.distro_series = ""
    machine.hwe_kernel = None
    if machine.power == "off":
        _released(maas, machine)
    else:
        _stage(maas, machine, "Releasing", _released)


def _released(maas: State, machine: Machine) -> None:
    if machine.dynamic:
        delete(maas, machine)
        return
    networks.release_addresses(machine)
    machine.annotations.clear()
    _ready(maas, machine)
    if not machine.commissioned:
        _enter(machine, "New")


def delete(maas: State, machine: Machine) -> None:
    maas.clock.cancel(machine.system_id)
    del maas.machines[machine.system_id]
    if not machine.host or machine.destroyed:
        return
    below, host = maas.hosts.get(machine.host), machine.moved_to or machine.host
    # Any member of an LXD cluster finds the VM, wherever in the cluster it is.
    found = host == machine.host or (below and host in {member.name for member in maas.members(below)})
    failed = hypervisor.out_of_reach(maas, below) or maas.faults.take_failure("destroying", machine.hostname)
    if failed or not (found and maas.has_vm_hosts):
        maas.strays.append(
            Instance(host=host, name=machine.instance, cores=machine.cores, memory=machine.memory, disks=machine.disks)
        )
