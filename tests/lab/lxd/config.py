"""The keys and devices of an instance: what they mean, and which are refused."""

from __future__ import annotations

import re

from lab.lxd.errors import ApiError, bad_request
from lab.lxd.flavours import Flavour
from lab.lxd.model import GIB, Config, Devices

FREE_PREFIXES = ("user.", "image.", "environment.", "volatile.")
KEYS = frozenset(
    """boot.autostart boot.autostart.delay boot.autostart.priority boot.host_shutdown_timeout boot.stop.priority
    cloud-init.network-config cloud-init.user-data cloud-init.vendor-data cluster.evacuate limits.cpu
    limits.cpu.allowance limits.cpu.priority limits.disk.priority limits.memory limits.memory.enforce
    limits.memory.hugepages limits.memory.swap limits.processes migration.stateful raw.lxc raw.qemu security.nesting
    security.privileged security.protection.delete security.secureboot snapshots.expiry
    snapshots.schedule""".split()  # noqa: SIM905
)
# A change to one of these makes cloud-init run again.
CLOUD_INIT_KEYS = tuple(
    f"{prefix}.{name}" for prefix in ("cloud-init", "user") for name in ("user-data", "vendor-data", "network-config")
)
PASSED_THROUGH = ("gpu", "pci", "usb", "tpm", "infiniband", "unix-block", "unix-char", "unix-hotplug")
UNITS = {"": 1, "B": 1} | {
    unit: base**power
    for power, letter in enumerate("KMGTPE", 1)
    for unit, base in ((f"{letter.replace('K', 'k')}B", 1000), (f"{letter}iB", 1024))
}


def is_true(value: str | None) -> bool:
    return (value or "").lower() in ("true", "1", "yes", "on")


def size(text: str, whole: int = 0) -> int:
    """`whole` is what a percentage is taken of."""
    found = re.fullmatch(r"(\d+)(\D*)", text)
    if found and found[2] == "%":
        return whole * int(found[1]) // 100
    if not found or found[2] not in UNITS:
        raise bad_request(f"Invalid value: {text}")
    return int(found[1]) * UNITS[found[2]]


def memory(config: Config, is_vm: bool, host_memory: int) -> int | None:
    return size(config["limits.memory"], host_memory) if "limits.memory" in config else GIB if is_vm else None


def cores(text: str) -> int:
    if text.isdigit():
        return int(text)
    if re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", text):
        ranges = [[int(end) for end in part.split("-")] for part in text.split(",")]
        return sum(ends[-1] - ends[0] + 1 for ends in ranges)
    raise bad_request("Invalid CPU limit syntax")


def root_disk(devices: Devices) -> dict[str, str]:
    for device in devices.values():
        if device.get("type") == "disk" and device.get("path") == "/" and "source" not in device:
            return device
    raise ApiError("Failed getting root disk: No root device could be found")


def extra_disks(devices: Devices) -> list[dict[str, str]]:
    return [
        one
        for one in devices.values()
        if one["type"] == "disk" and one.get("source", "cloud-init:config")[:11] != "cloud-init:"
    ]


def check_name(name: str) -> None:
    if not 0 < len(name) <= 63:
        raise bad_request("Invalid instance name: Name must be 1-63 characters long")
    if name[0] in "-0123456789" or name[-1] == "-":
        raise bad_request('Invalid instance name: Name must not start with a number, or start or end with "-"')
    if not re.fullmatch(r"[-a-zA-Z0-9]+", name):
        raise bad_request("Invalid instance name: Name can only contain alphanumeric and hyphen characters")


def check_keys(config: Config, flavour: Flavour) -> None:
    known = KEYS | ({"placement.group"} if flavour.has("instance_placement_groups") else set())
    for key, value in config.items():
        if key not in known and not key.startswith(FREE_PREFIXES):
            raise bad_request(f"Unknown configuration key: {key}")
        if key == "limits.memory":
            size(value)
        elif key == "limits.cpu" and not ("=" in value and flavour.has("instance_limits_cpu_topology")):
            cores(value)
