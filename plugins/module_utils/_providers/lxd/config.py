"""An instance as LXD lists it, and the meaning of its keys and devices."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from ..._engine.model.units import CORE, GIB
from ..interface import Json

MIB = 2**20
DEFAULT_PROJECT = "default"
VIRTUAL_MACHINE = "virtual-machine"
# What a VM has if nothing says otherwise.
VM_CPU, VM_MEMORY, VM_DISK = CORE, GIB, 10 * GIB

Config = Mapping[str, str]
Devices = Mapping[str, Config]

_BYTES = re.compile(r"(\d+) ?(?:([kMGTPE])B|([KMGTPE])iB|B|bytes)?")
_QUOTA = re.compile(r"(\d+)ms/([1-9]\d*)ms")


@dataclass(frozen=True)
class Instance:
    row: Json
    lone_host: str = ""  # a server that stands alone gives no location

    @property
    def name(self) -> str:
        return str(self.row["name"])

    @property
    def project(self) -> str:
        return str(self.row["project"])

    @property
    def id(self) -> str:
        """A name is unique only within its project."""
        return f"{self.project}/{self.name}"

    @property
    def host(self) -> str:
        return self.lone_host or str(self.row["location"])

    @property
    def uid(self) -> str | None:
        """It survives moves and renames, and a copy gets another."""
        return self.own.get("volatile.uuid")

    @property
    def is_vm(self) -> bool:
        return self.row.get("type") == VIRTUAL_MACHINE

    @property
    def is_stub(self) -> bool:
        """Its member did not answer, so only its name and place are known."""
        return self.row["status"] == "Error" and not self.config

    @property
    def running(self) -> bool:
        return bool(self.row["status"] != "Stopped")

    @property
    def own(self) -> Config:
        return self.row.get("config") or {}

    @property
    def config(self) -> Config:
        """With that of its profiles."""
        return self.row.get("expanded_config") or {}

    @property
    def devices(self) -> Devices:
        return self.row.get("expanded_devices") or {}


def is_on(value: str | None) -> bool:
    return (value or "").lower() in ("true", "1", "yes", "on")


def mib(value: str | None) -> int | None:
    """LXD's GB is 10^9 bytes, and its GiB 2^30."""
    if (found := _BYTES.fullmatch(value or "")) is None:
        return None
    unit = 1000 ** ("kMGTPE".index(found[2]) + 1) if found[2] else 1024 ** (" KMGTPE".index(found[3] or " "))
    return math.ceil(Fraction(int(found[1]) * unit, MIB))


def memory_share(config: Config) -> Fraction | None:
    found = re.fullmatch(r"(\d+)%", config.get("limits.memory", ""))
    return Fraction(int(found[1]), 100) if found else None


def memory_limit(config: Config, host_memory: int) -> int | None:
    share = memory_share(config)
    return (mib(config.get("limits.memory")) if share is None else math.ceil(share * host_memory)) or None


def pinned_cpus(config: Config) -> frozenset[int]:
    """A bare number is a count. A list or a range names the host's threads."""
    written = config.get("limits.cpu", "")
    if written.isdecimal() or not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", written):
        return frozenset()
    spans = (part.split("-") for part in written.split(","))
    return frozenset(cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1))


def cpu_limit(config: Config) -> int | None:
    """An allowance in percent is only a weight, and limits nothing."""
    written = config.get("limits.cpu", "")
    topology = re.findall(r"(?:sockets|cores|threads)=(\d+)", written)
    count = math.prod(map(int, topology)) if topology else int(written) if written.isdecimal() else 0
    limits = [(count or len(pinned_cpus(config))) * CORE]
    if quota := _QUOTA.fullmatch(config.get("limits.cpu.allowance", "")):
        limits.append(math.ceil(Fraction(int(quota[1]) * CORE, int(quota[2]))))
    return min(filter(None, limits), default=None)


def cpu_keys(cpu: int, config: Config) -> dict[str, str]:
    """What gives this much cpu to an instance that has `config` otherwise."""
    keys = {"limits.cpu": str(math.ceil(cpu / CORE))}
    if cpu % CORE or _QUOTA.fullmatch(config.get("limits.cpu.allowance", "")):
        keys["limits.cpu.allowance"] = f"{cpu}ms/1000ms" if cpu % 10 else f"{cpu // 10}ms/100ms"
    return keys


def of_type(devices: Devices, kind: str) -> dict[str, Config]:
    return {name: device for name, device in sorted(devices.items()) if device.get("type") == kind}


def root_disk(devices: Devices) -> tuple[str, Config]:
    """Its name and its keys. It has none if there is no such disk."""
    disks = of_type(devices, "disk").items()
    return next(((name, disk) for name, disk in disks if disk.get("path") == "/" and "pool" in disk), ("root", {}))


def network_of(nic: Config) -> str | None:
    """A network of LXD's own, or else the interface of the host that it is attached to."""
    return nic.get("network") or nic.get("parent")


def has_room_for_state(root: Config, memory: int) -> bool:
    """A VM on a local pool can move live only if its root disk keeps this much."""
    return (mib(root.get("size.state")) or 0) >= memory
