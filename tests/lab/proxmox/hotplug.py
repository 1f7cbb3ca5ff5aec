"""What a running guest takes at once of a change to its size, and the sizes that a VM can start with."""

from __future__ import annotations

from collections.abc import Iterable

from lab.proxmox.errors import ApiError, bad_parameters
from lab.proxmox.model import Guest, is_on, split_list

MOST_MEMORY = 512 * 1024


def plugs(guest: Guest, feature: str) -> bool:
    return feature in split_list(str(guest.config.get("hotplug", "")))


def _levels(guest: Guest) -> list[int]:
    """The memory with no DIMM, with one, and so on."""
    huge = str(guest.config.get("hugepages")) == "1024"
    levels = [1024 * int(guest.config.get("sockets", 1)) if huge else 1024]
    for dimm in range(8 * 32):
        levels.append(levels[-1] + ((1024 if huge else 512) << dimm // 32))
    return levels


def check_size(guest: Guest) -> None:
    if int(guest.config.get("vcpus", 0)) > guest.cores:
        raise ApiError("start failed: QEMU exited with code 1")
    if plugs(guest, "memory"):
        _check_dimms(guest)
    elif str(guest.config.get("hugepages")) == "1024" and guest.memory_mib % (1024 * guest.config.get("sockets", 1)):
        raise ApiError("start failed: hugepage allocation failed")


def _check_dimms(guest: Guest) -> None:
    memory, levels = guest.memory_mib, _levels(guest)
    if not is_on(guest.config.get("numa")):
        raise ApiError("NUMA needs to be enabled for memory hotplug")
    if memory > MOST_MEMORY:
        raise ApiError(f"Total memory is bigger than {MOST_MEMORY}MB")
    if memory < levels[0]:
        raise ApiError(f"minimum memory must be {levels[0]}MB")
    if memory not in levels:
        above = next(index for index, level in enumerate(levels) if level > memory)
        dimm = levels[above] - levels[above - 1]
        raise ApiError(f"memory size ({memory}) must be aligned to {dimm} for hotplugging")


def apply(guest: Guest, keys: Iterable[str]) -> None:
    """Tries these pending keys. One that fails stays pending, with whatever part of it was done."""
    errors = {}
    for key in (key for key in keys if key in guest.pending):
        try:
            _try(guest, key)
        except ApiError as error:
            errors[key] = f"hotplug problem - {error.text}"
    if errors:
        raise bad_parameters(errors)


def _try(guest: Guest, key: str) -> None:
    wanted, old = guest.pending[key], guest.config.get(key)
    if key == "vcpus" and plugs(guest, "cpu"):
        _plug_cpus(guest, int(wanted or guest.cores))
    elif key == "memory" and plugs(guest, "memory"):
        _plug_memory(guest, guest.after_restart().memory_mib)
        guest.pending[key] = guest.memory_mib
    elif key == "balloon":
        if (wanted == 0) != (old == 0):
            return
    elif key != "hotplug" or {"cpu", "memory"} & set(split_list(f"{wanted},{old}")):
        return
    guest.apply_pending([key])


def _plug_cpus(guest: Guest, wanted: int) -> None:
    if wanted > guest.cores:
        raise ApiError("you can't add more vcpus than maxcpus")
    while (count := guest.vcpus) != wanted:
        if wanted > count:
            _plug_one(guest, f"error hotplugging cpu{count + 1}")
        else:
            _unplug_one(guest, f"error unplugging cpu{count}")
        guest.config["vcpus"] = count + (1 if wanted > count else -1)


def _plug_memory(guest: Guest, wanted: int) -> None:
    """Whole DIMMs come or go until the size is reached or passed, so one that is not a level is missed in silence."""
    levels, start = _levels(guest), guest.memory_mib
    if wanted < levels[0]:
        raise ApiError(f"memory can't be lower than {levels[0]} MB")
    if wanted > MOST_MEMORY:
        raise ApiError(f"you cannot add more memory than max mem {MOST_MEMORY} MB!")
    while start <= guest.memory_mib < wanted:
        _plug_one(guest, f"VM {guest.vmid} qmp command 'object-add' failed - Cannot allocate memory")
        guest.config["memory"] = min(level for level in levels if level > guest.memory_mib)
    while start >= guest.memory_mib > wanted:
        _unplug_one(guest, "error unplug memory module")
        guest.config["memory"] = max(level for level in levels if level < guest.memory_mib)


def _plug_one(guest: Guest, complaint: str) -> None:
    if guest.plugs_left < 1:
        raise ApiError(complaint)
    guest.plugs_left -= 1


def _unplug_one(guest: Guest, complaint: str) -> None:
    if guest.unplugs_left < 1:
        raise ApiError(complaint)
    guest.unplugs_left -= 1
