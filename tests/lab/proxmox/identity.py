"""MAC addresses and UUIDs."""

from __future__ import annotations

import re
import secrets
import uuid

from lab.proxmox.model import Json, properties

MAC = re.compile(r"(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}")


def new_mac() -> str:
    return "BC:24:11:" + secrets.token_bytes(3).hex(":").upper()


def with_mac(card: str, is_vm: bool) -> str:
    """Write a network card as Proxmox stores it: with an address, which for a VM follows the model."""
    options = properties(card, "model")
    if not is_vm:
        options.setdefault("hwaddr", new_mac())
    elif "model" in options:
        model, address = options.pop("model"), options.pop("macaddr", None)
        options = {model: address or new_mac(), **options}
    return ",".join(f"{key}={value}" for key, value in options.items())


def renew(config: Json) -> None:
    """Give a copied VM config its own UUIDs and MAC addresses."""
    smbios = properties(config.get("smbios1", "")) | {"uuid": str(uuid.uuid4())}
    config["smbios1"] = ",".join(f"{key}={value}" for key, value in smbios.items())
    if "vmgenid" in config:
        config["vmgenid"] = str(uuid.uuid4())
    for key, value in config.items():
        if re.fullmatch(r"net\d+", key):
            config[key] = MAC.sub(new_mac(), value)
