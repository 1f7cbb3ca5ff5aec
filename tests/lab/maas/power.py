"""Power changes and queries. Until 3.4 a rack controller works on its own; from 3.5 the region waits for it."""

from __future__ import annotations

from lab.maas import hypervisor
from lab.maas.errors import ApiError
from lab.maas.model import Event, Machine
from lab.maas.state import State


def _region_waits(maas: State) -> bool:
    return maas.release >= (3, 5)


def _trouble(maas: State, machine: Machine) -> str | None:
    host = maas.hosts.get(machine.host or "")
    if host is None:
        return None
    if problem := hypervisor.out_of_reach(maas, host):
        return problem
    if machine.destroyed or (machine.moved_to and maas.hosts[machine.moved_to] not in maas.members(host)):
        lxd = f"Pod {host.id}: LXD VM {machine.instance} not found."
        return lxd if host.type == "lxd" else f"Failed to get domain: {machine.instance}"
    return None


def switch(maas: State, machine: Machine, wanted: str) -> None:
    key = (machine.system_id, "power")
    running = maas.clock.jobs.get(key)
    if running and running.name != wanted and not _region_waits(maas):
        raise ApiError(
            503,
            f"Unable to change power state to '{wanted}' for node {machine.hostname}: "
            "another action is already in progress for that node.",
        )
    problem = _trouble(maas, machine)
    if not problem and maas.faults.take_failure("power", machine.hostname):
        problem = f"the power driver could not turn {machine.hostname} {wanted}"
    if problem and _region_waits(maas):
        raise ApiError(500, problem)
    machine.status_message = f"Powering {wanted}"
    # The rack would report the failure by marking the machine as failed, which a deployed one cannot be.
    if problem or (running and running.name == wanted):
        return
    machine.power_cuts += wanted == "off" and (machine.live_power or machine.power) == "on"

    def finish() -> None:
        machine.power, machine.live_power = wanted, None

    maas.clock.start(key, wanted, maas.stage_seconds, finish, maas.faults.take_hold("power", machine.hostname))


def query(maas: State, machine: Machine) -> str:
    """Asks the hypervisor, and puts the answer on record."""
    actual = machine.live_power or machine.power
    if problem := _trouble(maas, machine):
        if _region_waits(maas):
            raise ApiError(500, problem)
        maas.events.append(Event(machine, "WARNING", "Failed to query node's BMC", problem))
        machine.power, machine.live_power = "error", actual
    else:
        machine.power, machine.live_power = actual, None
    return machine.power
