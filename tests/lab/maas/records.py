"""The JSON of the small objects, which machines and VM hosts also embed."""

from __future__ import annotations

from lab.maas.model import API, Json, Subnet
from lab.maas.state import State


def zone(maas: State, name: str) -> Json:
    return {"id": maas.zones[name], "name": name, "description": "", "resource_uri": f"{API}zones/{name}/"}


def pool(maas: State, name: str) -> Json:
    number = maas.pools[name]
    return {"id": number, "name": name, "description": "", "resource_uri": f"{API}resourcepool/{number}/"}


def domain(maas: State, name: str) -> Json:
    number = maas.domains[name]
    return {
        "id": number,
        "name": name,
        "is_default": number == 0,
        "authoritative": True,
        "ttl": None,
        "resource_record_count": 0,
        "resource_uri": f"{API}domains/{number}/",
    }


def vlan(of: Subnet) -> Json:
    return {
        "id": of.id,
        "vid": of.id - 1,
        "name": str(of.id - 1) if of.id > 1 else "untagged",
        "fabric": of.fabric,
        "fabric_id": 0,
        "space": of.space,
        "mtu": 1500,
        "dhcp_on": of.dhcp,
        "primary_rack": "rack01" if of.dhcp else None,
        "relay_vlan": of.relay and vlan(of.relay),
        **dict.fromkeys(("secondary_rack", "external_dhcp")),
        "resource_uri": f"{API}vlans/{of.id}/",
    }


def subnet(of: Subnet) -> Json:
    return {
        "id": of.id,
        "name": of.name,
        "description": "",
        "cidr": str(of.network),
        "gateway_ip": str(of.network.network_address + 1),
        "space": of.space,
        "vlan": vlan(of),
        "rdns_mode": 2,
        "active_discovery": False,
        **dict.fromkeys(("managed", "allow_dns", "allow_proxy"), True),
        **dict.fromkeys(("dns_servers", "disabled_boot_architectures"), ()),
        "resource_uri": f"{API}subnets/{of.id}/",
    }
