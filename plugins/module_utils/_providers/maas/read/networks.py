"""Which hosts have the networks that a new VM asks for, and the addresses and names that compose would refuse.

MAAS looks at a fixed address only after the hypervisor has made the VM, and then keeps no record of that VM.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from ipaddress import ip_address, ip_network

from ...._engine.errors import InputError, suggest
from ...._engine.model import Names
from ...._engine.model.request import Request
from ...interface import Json
from ..client import Api
from ..replies import Refused
from . import machines, specs
from .specs import Constraints

_ONLY_SEEN = 6  # the `alloc_type` of an address that MAAS has observed, and would still give out


class Networks:
    """What MAAS has at this moment. Each part is read when it is first needed."""

    def __init__(self, api: Api, nodes: Iterable[Json] = ()) -> None:
        self._api = api
        self._interfaces = [interface for node in nodes for interface in node.get("interface_set") or ()]
        self._holders: dict[int, dict[str, str]] = {}

    def check(self, requests: Sequence[Request]) -> None:
        """For VMs that are yet to be composed."""
        wanted_for: dict[str, str] = {}
        for request in requests:
            faults = [*self._unknown_names(request), *self._without_dhcp(request), *self.address_faults(request)]
            for key, address in specs.fixed_addresses(request):
                if wanted_for.setdefault(address, request.name) != request.name:
                    faults.append(f"{key}: {address} is also wanted for {wanted_for[address]}")
            if faults:
                raise InputError(*(f"{request.path}.{fault}" for fault in faults))

    def hosts_with(self, wanted: Constraints, nodes: Mapping[str, Json]) -> Names:
        """Of the hosts that run on these nodes, the ones where an interface may meet the constraints.

        If none seems to, Berth has misread something that MAAS may well accept, so all of them are given.
        """
        wanted = [self._as_vlan(value) if key == "ip" else (key, value) for key, value in wanted]
        found = (
            name
            for name, node in nodes.items()
            if any(self._meets_all(one, wanted) for one in node.get("interface_set") or ())
        )
        return frozenset(found) or frozenset(nodes)

    def _as_vlan(self, address: str) -> tuple[str, str]:
        """MAAS takes an address to ask for the VLAN of its subnet."""
        vlan = (self._subnet_of(address) or {}).get("vlan") or {}
        return "vlan", f"id:{vlan['id']}" if "id" in vlan else ""

    def _meets_all(self, interface: Json, wanted: Constraints) -> bool:
        """Several values of one key are alternatives."""
        return all(
            any(self._meets(interface, key, value) for other, value in wanted if other == key) for key, _ in wanted
        )

    def _meets(self, interface: Json, key: str, value: str) -> bool:
        """A constraint that Berth does not read is taken to be met."""
        vlan, name = interface.get("vlan") or {}, _plain_name(key, value)
        if key == "vlan" and value.startswith("id:"):
            return value == f"id:{vlan.get('id')}"
        if name and key in ("space", "fabric", "vid"):
            return name == str(vlan.get(key, name))
        if name and key in ("subnet", "subnet_cidr"):
            return name in machines.networks_of({"interface_set": [interface]})
        return key != "name" or name in (None, interface.get("name"))

    def address_faults(self, request: Request) -> Iterator[str]:
        for key, address in specs.fixed_addresses(request):
            if problem := self._subnets is not None and self._problem_with(address):
                yield f"{key}: {address} {problem}"

    def _problem_with(self, address: str) -> str | None:
        if (subnet := self._subnet_of(address)) is None:
            return "is in no subnet that MAAS knows"
        if subnet["id"] not in self._holders:
            self._holders[subnet["id"]] = self._holders_in(subnet)
        if holder := self._holders[subnet["id"]].get(address):
            return f"is in use by {holder}"
        for one in self._ranges:
            first, last, wanted = map(ip_address, (one["start_ip"], one["end_ip"], address))
            if first.version == wanted.version and int(first) <= int(wanted) <= int(last):
                return f"is in the {one['type']} range from {first} to {last}, where MAAS gives no machine an address"
        return None

    def _holders_in(self, subnet: Json) -> dict[str, str]:
        """A key that may not list a subnet's addresses still sees those of the nodes."""
        listed = self._listed(f"subnets/{subnet['id']}/", op="ip_addresses")
        if listed is None:
            return {ip: node["hostname"] for node in self._api.get("nodes/") for ip in node.get("ip_addresses") or ()}
        taken = (one for one in listed if one.get("alloc_type") != _ONLY_SEEN)
        return {one["ip"]: (one.get("node_summary") or {}).get("hostname") or "a reservation" for one in taken}

    def _subnet_of(self, address: str) -> Json | None:
        around = [one for one in self._subnets or () if ip_address(address) in ip_network(one["cidr"], strict=False)]
        return max(around, key=lambda one: ip_network(one["cidr"], strict=False).prefixlen, default=None)

    def _named(self, network: str) -> list[Json]:
        return [one for one in self._subnets or () if network in (one["name"], one["cidr"])]

    def _without_dhcp(self, request: Request) -> Iterator[str]:
        """A VM's only interface must be able to boot from the network."""
        key, found = "network", self._named(request.network) if request.network else []
        if not request.network and request.ip and (around := self._subnet_of(request.ip)):
            key, found = "addresses", [around]
        for subnet in found:
            if machines.lack_dhcp([subnet.get("vlan")]):
                yield f"{key}: the VLAN of {subnet['cidr']} has no DHCP from MAAS, which a VM needs to boot"

    def _unknown_names(self, request: Request) -> Iterator[str]:
        """After `not_`, MAAS would pass over such a name without a word."""
        for key, value in specs.constraints(request):
            kind, known = self._names(key.removeprefix("not_"))
            if (name := _plain_name(key, value)) and known and name not in known:
                yield f"maas.interfaces: no {kind} is named '{name}'; {suggest(name, known)}"

    def _names(self, key: str) -> tuple[str, set[str]]:
        """What a constraint picks, and the names that there are. None are given for one that cannot be checked."""
        subnets = self._subnets or []
        vlans = [one["vlan"] for one in (*subnets, *self._interfaces) if one.get("vlan")]
        if key in ("subnet", "subnet_cidr"):
            return "subnet", {one[part] for one in subnets for part in ("cidr", "name")}
        if key in ("space", "fabric", "vid"):
            return key, {str(vlan[key]) for vlan in vlans if vlan.get(key) is not None}
        if key == "vlan":
            return "VLAN", {str(vlan["name"]) for vlan in vlans if vlan.get("name")}
        if key == "name":
            return "interface", {one["name"] for one in self._interfaces if one.get("name")}
        if key == "tag":
            return "interface's tag", {str(tag) for one in self._interfaces for tag in one.get("tags") or ()}
        return key, set()

    @cached_property
    def _subnets(self) -> list[Json] | None:
        return self._listed("subnets/")

    @cached_property
    def _ranges(self) -> list[Json]:
        return self._listed("ipranges/") or []

    def _listed(self, path: str, **params: str) -> list[Json] | None:
        """None if MAAS will not tell."""
        try:
            found: list[Json] = self._api.get(path, **params)
        except Refused as error:
            if error.status not in (400, 403, 404):
                raise
            return None
        return found


def _plain_name(key: str, value: str) -> str | None:
    """None for an id, or for a specifier of MAAS's own such as `vlan:id:3`, which are left for it to judge."""
    name = value.removeprefix("name:").removeprefix("cidr:")
    if key.endswith("vid"):
        return name if name.isdecimal() else None
    return None if name.isdecimal() or (":" in name and "/" not in name) else name
