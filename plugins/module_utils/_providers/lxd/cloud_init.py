"""The keys by which LXD hands user data and a fixed address to cloud-init."""

from __future__ import annotations

import hashlib
import ipaddress
import json
from dataclasses import replace

from ..._engine.errors import InputError
from ..._engine.model.request import Request
from ..common import cloud_init
from .config import Config

INSTANCE_ID = "volatile.cloud-init.instance-id"  # with another one, cloud-init takes it for a first boot

_USER_DATA = "cloud-init.user-data"
_NETWORK = "cloud-init.network-config"
_FIRST = "berth"


def user_data_in(config: Config) -> str | None:
    return config.get(_USER_DATA) or config.get("user.user-data")


def user_keys(request: Request, config: Config) -> dict[str, str]:
    """An instance's key replaces its profile's, so `ssh_keys` alone are joined with the user data that it inherits."""
    if not (request.user_data or request.ssh_keys):
        return {}
    return {
        _USER_DATA: cloud_init.user_data(replace(request, user_data=request.user_data or user_data_in(config))) or ""
    }


def network_keys(request: Request, device: str, nic: Config, config: Config, is_vm: bool) -> dict[str, str]:
    """A container's interface is found by its name. A VM names its own, so that is found by its MAC address."""
    if _NETWORK in request.blocks.get("lxd", {}).get("config", {}):
        raise InputError(f"{request.path}.addresses: `lxd.config` has {_NETWORK} too; remove one of the two")
    digest = hashlib.sha256(f"{request.namespace}/{request.name}/{request.address}".encode()).digest()
    mac = nic.get("hwaddr") or config.get(f"volatile.{device}.hwaddr") or f"00:16:3e:{digest[:3].hex(':')}"
    everywhere = "::/0" if ipaddress.ip_interface(request.address or "").version == 6 else "0.0.0.0/0"
    nameservers = request.blocks.get("lxd", {}).get("nameservers")
    settings = {
        **({"match": {"macaddress": mac}} if is_vm else {}),
        "addresses": [request.address],
        **({"routes": [{"to": everywhere, "via": request.gateway, "on-link": True}]} if request.gateway else {}),
        **({"nameservers": {"addresses": list(nameservers)}} if nameservers else {}),
    }
    document = {"version": 2, "ethernets": {_FIRST if is_vm else nic.get("name", "eth0"): settings}}
    return {_NETWORK: json.dumps(document), **({f"volatile.{device}.hwaddr": mac} if is_vm else {})}


def fixed_addresses(config: Config) -> list[str]:
    """Those that `network_keys` wrote."""
    try:
        interfaces = json.loads(config.get(_NETWORK, ""))["ethernets"].values()
        return [str(ipaddress.ip_interface(address).ip) for one in interfaces for address in one.get("addresses", ())]
    except (ValueError, LookupError, TypeError, AttributeError):  # somebody else wrote it
        return []
