"""The filters of a machine listing, and the constraints of allocate."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable

from lab.maas.errors import ApiError, invalid
from lab.maas.model import ARCHITECTURE, STATUSES, Machine, Params
from lab.maas.state import State

IRREGULAR_STATUSES = {
    "Releasing failed": "failed_releasing",
    "Failed to enter rescue mode": "failed_entering_rescue_mode",
    "Failed to exit rescue mode": "failed_exiting_rescue_mode",
}
STATUS_KEYS = {status: IRREGULAR_STATUSES.get(status, status.lower().replace(" ", "_")) for status in STATUSES}

# What a machine answers to, by filter. One value in common is a match.
VALUES: dict[str, Callable[[Machine], Collection[str | None]]] = {
    "id": lambda m: [m.system_id],
    "system_id": lambda m: [m.system_id],
    "hostname": lambda m: [m.hostname],
    "name": lambda m: [m.hostname, f"{m.hostname}.{m.domain}"],
    "mac_address": lambda m: [m.mac(index) for index in range(len(m.nics))],
    "domain": lambda m: [m.domain],
    "zone": lambda m: [m.zone],
    "pool": lambda m: [m.pool],
    "status": lambda m: [STATUS_KEYS[m.status]],
    "tags": lambda m: m.tags,
    "pod": lambda m: [m.host],
    "pod_type": lambda m: [m.power_type],
    "agent_name": lambda m: [m.agent_name],
    "owner": lambda m: [m.owner],
    "power_state": lambda m: [m.power],
    "arch": lambda m: [ARCHITECTURE, "amd64"],
}
MINIMUMS: dict[str, Callable[[Machine], int]] = {"cpu_count": lambda m: m.cores, "mem": lambda m: m.memory}

POD = {"pod", "not_pod", "pod_type", "not_pod_type"}
COMMON = {"arch", "tags", "not_tags", "zone", "not_in_zone", "pool", "not_in_pool", *POD, *MINIMUMS}
COMMON_SINCE_3_3 = {"system_id", "not_arch", "owner", "not_owner", "power_state", "not_power_state"}
LISTING = {"id", "hostname", "mac_address", "domain", "agent_name", "status"}
LISTING_SINCE_3_3 = {"not_id", "not_hostname", "not_domain", "not_agent_name", "not_status"}
SINGLE_IN_3_2 = {"arch", "zone", "pool", "agent_name", "status", "name", "system_id", *POD, *MINIMUMS}
IGNORED = {"comment", "bridge_all", "bridge_type", "bridge_stp", "bridge_fd", "dry_run", "verbose", "agent_name"}
# Valid in MAAS, which matches them against hardware that the lab does not have.
UNMODELLED = {"storage", "interfaces", "devices", "link_speed"} | {
    f"{prefix}{name}" for prefix in ("", "not_") for name in ("fabrics", "fabric_classes", "subnets", "vlans")
}


def for_listing(maas: State, given: Params) -> Params:
    return _clean(maas, given, LISTING | (LISTING_SINCE_3_3 if maas.release >= (3, 3) else set()))


def for_allocation(maas: State, given: Params) -> Params:
    return _clean(maas, given, {"name", "system_id"})


def select(machines: Iterable[Machine], filters: Params) -> list[Machine]:
    """Filters are ANDed and the values of one are ORed, except that a machine needs all of `tags`."""
    wanted = {name: set(values) for name, values in filters.items()}
    return [machine for machine in machines if all(_passes(machine, *item) for item in wanted.items())]


def _passes(machine: Machine, name: str, values: set[str]) -> bool:
    if name == "tags":
        return values <= machine.tags
    if name in MINIMUMS:
        return MINIMUMS[name](machine) >= min(map(float, values))
    own = VALUES[name.removeprefix("not_").removeprefix("in_")](machine)
    return values.isdisjoint(own) == name.startswith("not_")


def _clean(maas: State, given: Params, extra: set[str]) -> Params:
    known = COMMON | extra | (COMMON_SINCE_3_3 if maas.release >= (3, 3) else set())
    if not maas.has_vm_hosts:
        known -= POD
    if unknown := given.keys() - known - IGNORED - UNMODELLED:
        raise ApiError(400, {name: ["No such constraint."] for name in sorted(unknown)})
    filters = {name: _values(maas, name, values) for name, values in given.items() if name in known}
    for name, values in filters.items():
        _check(maas, name, values)
    return {name: values for name, values in filters.items() if values}


def _values(maas: State, name: str, values: list[str]) -> list[str]:
    if name == "tags":
        return re.findall(r"[^\s,]+", ",".join(values))
    if maas.release < (3, 3) and name in SINGLE_IN_3_2:
        return [value for value in values[-1:] if value]
    return values


def _check(maas: State, name: str, values: list[str]) -> None:
    if name in MINIMUMS and not all(re.fullmatch(r"\d+(\.\d*)?", value) for value in values):
        raise invalid(name, "number required.")
    bad_choice = "Select a valid choice. {} is not one of the available choices."
    statuses = (STATUS_KEYS.values(), bad_choice)
    power_states = (("on", "off", "unknown", "error"), bad_choice)
    zones = (maas.zones, "No such zone(s): {}.")
    pools = (maas.pools, "No such pool(s): {}.")
    choices: dict[str, tuple[Collection[str], str]] = {
        "tags": (maas.tags, "No such tag(s): '{}'."),
        "owner": (maas.users, "No such owner: '{}'."),
        "arch": ((ARCHITECTURE, "amd64"), "Architecture not recognised."),
        "status": statuses,
        "not_status": statuses,
        "power_state": power_states,
        "not_power_state": power_states,
        "zone": zones,
        "not_in_zone": zones,
        "pool": pools,
        "not_in_pool": pools,
    }
    if name in choices and (unknown := [value for value in values if value not in choices[name][0]]):
        raise invalid(name, choices[name][1].format(unknown[0]))
