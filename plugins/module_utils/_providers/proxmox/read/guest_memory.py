"""What a guest itself tells of its memory, through its agent and its balloon driver."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from ...common.failures import Unreachable
from ...common.waiting import ticks
from ...interface import Json
from ..client import Api
from ..config import MIB
from ..replies import Refused
from .listing import Guest

_NEARLY_FULL = 0.9
_SWAPPING = MIB  # bytes a second, both in and out
_SECONDS_FOR_A_REPORT = 5  # the balloon driver is asked every two


@dataclass(frozen=True)
class GuestMemory:
    in_history: bool = True  # otherwise Proxmox records what the node has handed out, which only ever grows
    with_cache: bool = False  # the history's figure counts the page cache
    used: int | None = None  # now, without the cache
    swaps: bool = False
    lacks: str | None = None  # what it would take to have a figure without the cache


def guest_memory(api: Api, guest: Guest, major: int) -> GuestMemory:
    """What a guest can tell of its memory now. A VM's history has the total less the free, cache and all."""
    if guest.kind == "lxc":  # Proxmox takes the cache off a container's figure
        return GuestMemory()
    if not guest.running:
        return GuestMemory(in_history=False)
    status, config = api.get(guest.path("status", "current")), api.get(guest.path("config"), current=1)
    reports = "freemem" in status
    if str(config.get("ostype", "")).startswith("w"):  # Windows reports its cache as free
        return GuestMemory(reports, lacks=None if reports else "give it a balloon device and driver")
    used, lacks = _from_agent(api, guest, major) if _has_agent(config) else (None, "give it the QEMU guest agent")
    return GuestMemory(reports, True, used, used is None and _swaps(api, guest, status), lacks)


def _has_agent(config: Json) -> bool:
    return bool(re.search(r"(^|,)(enabled=)?(1|on|yes|true)(,|$)", str(config.get("agent", "")), re.IGNORECASE))


def _from_agent(api: Api, guest: Guest, major: int) -> tuple[int | None, str | None]:
    try:
        reply = api.get(guest.path("agent", "file-read"), file="/proc/meminfo")
    except (Refused, Unreachable) as error:
        if error.code == "missing_privileges":
            return None, f"grant {'VM.Monitor' if major < 9 else 'VM.GuestAgent.FileRead'} on it"
        return None, f"let its guest agent read /proc/meminfo ({error})"
    content = reply.get("content") if isinstance(reply, dict) else None
    kib = {key: int(value) for key, value in re.findall(r"^(Mem\w+): +(\d{1,15}) kB$", str(content), re.MULTILINE)}
    if not kib.get("MemTotal", 0) > kib.get("MemAvailable", math.inf):
        return None, "give it a kernel whose /proc/meminfo has MemAvailable"
    return math.ceil((kib["MemTotal"] - kib["MemAvailable"]) / 1024), None


def _swaps(api: Api, guest: Guest, status: Json) -> bool:
    """Whether it is full and swaps both ways. The counts are since it booted, so it takes two reports to tell."""
    first = _report(status)
    if not (first and first["mem_swapped_in"] and first["free_mem"] <= first["total_mem"] * (1 - _NEARLY_FULL)):
        return False
    for _ in ticks(_SECONDS_FOR_A_REPORT):
        second = _report(api.get(guest.path("status", "current"))) or first
        if (seconds := second["last_update"] - first["last_update"]) > 0:
            return all(second[key] - first[key] >= _SWAPPING * seconds for key in ("mem_swapped_in", "mem_swapped_out"))
    return False


def _report(status: Json) -> dict[str, int] | None:
    """The balloon driver's figures, if it gives all that are needed."""
    info, keys = (
        status.get("ballooninfo"),
        ("last_update", "mem_swapped_in", "mem_swapped_out", "free_mem", "total_mem"),
    )
    if isinstance(info, dict) and all(str(info.get(key)).isdecimal() for key in keys):
        return {key: int(info[key]) for key in keys}
    return None
