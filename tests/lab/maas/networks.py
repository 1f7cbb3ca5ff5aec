"""Subnets, addresses, and the `interfaces` parameter of compose."""

from __future__ import annotations

import re
from collections.abc import Callable
from ipaddress import ip_address, ip_network

from lab.maas.errors import ApiError, invalid
from lab.maas.model import Machine, Nic, Params, Subnet, VmHost
from lab.maas.state import State

# Large sites do not fit the default /24, so machines that asked for no subnet spill into this one.
OVERFLOW = "198.18.0.0/15"

# The values that select a subnet, by constraint.
SELECTORS: dict[str, Callable[[Subnet], set[str]]] = {
    "subnet": lambda s: {s.name, str(s.network), str(s.id), f"name:{s.name}", f"cidr:{s.network}", f"id:{s.id}"},
    "subnet_cidr": lambda s: {str(s.network)},
    "space": lambda s: {s.space, f"name:{s.space}"},
    "fabric": lambda s: {s.fabric, f"name:{s.fabric}"},
    "vlan": lambda s: {f"id:{s.id}"},
}
# Valid in MAAS, but about details of the host's interfaces that the lab does not have.
UNMODELLED = {"id", "fabric_class", "name", "hostname", "vid", "tag"}
NEGATABLE = {*SELECTORS, *UNMODELLED, "ip"}
CONSTRAINTS = {*NEGATABLE, *(f"not_{key}" for key in NEGATABLE), "mode", "type", "link_speed"}


def add_subnet(maas: State, cidr: str, space: str = "main", fabric: str = "fabric-0") -> Subnet:
    network = ip_network(cidr)
    unused = iter(network.hosts())
    gateway = str(next(unused))
    maas.subnets.append(Subnet(len(maas.subnets) + 1, cidr, network, space, fabric, True, None, unused, {gateway}))
    return maas.subnets[-1]


def claim_addresses(maas: State, machine: Machine) -> None:
    machine.ip_addresses = [nic.static or _next_address(maas, machine, nic) for nic in machine.nics]


def release_addresses(machine: Machine) -> None:
    machine.ip_addresses = [nic.static for nic in machine.nics if nic.static]


def _next_address(maas: State, machine: Machine, nic: Nic) -> str:
    for address in map(str, nic.subnet.unused):
        if address not in nic.subnet.reserved:
            return address
    if nic.chosen or nic.subnet.name == OVERFLOW:
        raise ApiError(503, f"{machine.system_id}: Unable to allocate static IP due to address exhaustion.")
    nic.subnet = next((subnet for subnet in maas.subnets if subnet.name == OVERFLOW), None) or add_subnet(
        maas, OVERFLOW
    )
    return _next_address(maas, machine, nic)


def reserve(maas: State, nics: list[Nic]) -> None:
    for nic in nics:
        if nic.static is None:
            continue
        if any(nic.static in machine.ip_addresses for machine in maas.machines.values()):
            raise ApiError(404, f"The IP address {nic.static} is already in use.")
        for kind, first, last in nic.subnet.ranges:
            if int(ip_address(first)) <= int(ip_address(nic.static)) <= int(ip_address(last)):
                raise ApiError(404, f"{nic.static} is within the {kind} range from {first} to {last}")
        nic.subnet.reserved.add(nic.static)


def parse_interfaces(text: str) -> dict[str, Params]:
    """Reads `label:key=value,key=value;label:...`."""
    labels: dict[str, Params] = {}
    for part in filter(None, text.split(";")):
        found = re.fullmatch(r"([a-zA-Z0-9][\w-]*):([^,=]+=[^,]*(?:,[^,=]+=[^,]*)*)", part)
        if not found or found[1] in labels:
            raise invalid("interfaces", f"Malformed constraint: '{part}'")
        wanted = labels[found[1]] = {}
        for key, value in (pair.split("=", 1) for pair in found[2].split(",")):
            if key not in CONSTRAINTS:
                raise invalid("interfaces", f"Unknown interfaces constraint: '{key}")
            wanted.setdefault(key, []).append(value)
    return labels


def boot_subnet(maas: State, host: VmHost) -> Subnet | None:
    """Where a VM goes that asks for no network. On a machine that MAAS does not know, only libvirt has one."""
    if host.node is None:
        return maas.subnets[0] if host.type == "virsh" else None
    return next((nic.subnet for nic in host.node.nics if nic.subnet.bootable), None)


def attach(maas: State, host: VmHost, labels: dict[str, Params]) -> list[Nic]:
    if not labels:
        return [Nic("eth0", boot_subnet(maas, host) or maas.subnets[0])]
    if host.node is None:
        raise ApiError(400, "Pod must be on a known host if interfaces are specified.")
    nics = [_nic(maas, host, label, wanted) for label, wanted in labels.items()]
    if not any(nic.subnet.bootable for nic in nics):
        raise ApiError(400, "MAAS DHCP must be enabled on at least one VLAN attached to the specified interfaces.")
    return nics


def _nic(maas: State, host: VmHost, label: str, wanted: Params) -> Nic:
    static = wanted.get("ip", [None])[0]
    subnets = maas.subnets if static is None else [_subnet_of(maas, static)]
    # MAAS prefers the newest of the host's interfaces that match.
    for subnet in reversed(subnets):
        attached = subnet.hosts is None or host.name in subnet.hosts
        if attached and all(_matches(subnet, key, values) for key, values in wanted.items()):
            return Nic(label, subnet, static, chosen=True)
    raise ApiError(400, "This pod does not match the specified networks.")


def _subnet_of(maas: State, address: str) -> Subnet:
    # MAAS guards against neither of these mistakes, so they come back as crashes.
    try:
        return next(subnet for subnet in maas.subnets if ip_address(address) in subnet.network)
    except ValueError:
        raise ApiError(500, f"failed to detect a valid IP address from '{address}'") from None
    except StopIteration:
        raise ApiError(500, "'NoneType' object has no attribute 'vlan'") from None


def _matches(subnet: Subnet, key: str, values: list[str]) -> bool:
    if key in {"ip", "mode"}:
        return True
    select = SELECTORS.get(key.removeprefix("not_"))
    return bool(select and select(subnet).intersection(values)) != key.startswith("not_")
