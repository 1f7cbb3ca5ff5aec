"""What a VM host has given out, and whether more fits."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from lab.maas.errors import ApiError, invalid
from lab.maas.model import GB, Disk, VmHost
from lab.maas.state import State

DISK = r"(?:[a-zA-Z0-9]+:)?([0-9.]+)(?:\(([^)]+)\))?"

# Bytes, and the words in brackets.
WantedDisk = tuple[int, list[str]]


@dataclass
class Usage:
    cores: int = 0
    memory: int = 0
    storage: Counter[str | None] = field(default_factory=Counter)


def usage(maas: State) -> dict[str | None, Usage]:
    """By host name. Only VMs on record count, whether they run or not."""
    hosts: dict[str | None, Usage] = defaultdict(Usage)
    for machine in maas.vms:
        used = hosts[machine.host]
        used.cores += machine.cores
        used.memory += machine.memory
        for size, pool in machine.disks:
            used.storage[pool] += size
    return hosts


def check_room(maas: State, host: VmHost, cores: int, memory: int) -> None:
    used = usage(maas)[host.name]
    shortages = "".join(
        f"{name} overcommit ratio is {ratio} and there are {total - taken} available resources; {wanted} requested."
        for name, total, ratio, taken, wanted in (
            ("CPU", host.cores, host.cpu_ratio, used.cores, cores),
            ("Memory", host.memory, host.memory_ratio, used.memory, memory),
        )
        if taken + wanted > total * ratio
    )
    if shortages:
        raise ApiError(503, f"Unable to compose KVM instance in '{host.name}'. {shortages}")


def parse_storage(text: str) -> list[WantedDisk]:
    if not re.fullmatch(f"{DISK}(?:,{DISK})*", text):
        raise invalid("storage", f'Malformed storage constraint, "{text}".')
    try:
        boot, *others = [(int(float(size) * GB), re.findall("[^,]+", tags)) for size, tags in re.findall(DISK, text)]
    except ValueError as error:
        raise ApiError(500, str(error)) from None
    return [boot, *sorted(others, key=lambda disk: -len(disk[1]))]


def place_disks(maas: State, host: VmHost, wanted: list[WantedDisk]) -> list[Disk]:
    """The hypervisor goes by real free space, which VMs without a record take too. It checks each disk by itself."""
    free = Counter[str | None](host.storage)
    free.subtract(usage(maas)[host.name].storage)
    for size, pool in (disk for stray in maas.strays if stray.host == host.name for disk in stray.disks):
        free[pool] -= size
    return [(size, _pool(host, free, size, tags)) for size, tags in wanted]


def _pool(host: VmHost, free: Counter[str | None], size: int, tags: list[str]) -> str:
    # A word that names no pool is just a tag, so a misspelt pool means the default one.
    named = [pool for pool in host.storage if pool in tags]
    candidates = named or list(host.storage)[:1]
    for pool in candidates:
        if size <= free[pool]:
            return pool
    problem = "Not enough storage space on storage pools" if named else "Not enough space in default storage pool"
    raise ApiError(503, f"Unable to compose machine because: {problem}: {', '.join(candidates)}")
