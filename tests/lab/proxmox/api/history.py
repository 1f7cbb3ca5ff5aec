"""The recorded use of guests and nodes, and what a guest's agent can tell of its memory."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from statistics import fmean

from lab.proxmox import tables
from lab.proxmox.api.guests import AUDIT, CT, VM
from lab.proxmox.errors import ApiError
from lab.proxmox.model import MIB, Guest, Json, NodeUse, Use
from lab.proxmox.routing import Call, route
from lab.proxmox.samples import guest_figures

# The minutes that a point stands for, and the number of points.
FRAMES = {
    8: {"hour": (1, 70), "day": (30, 70), "week": (180, 70), "month": (720, 70), "year": (10080, 70)},
    9: {"hour": (1, 60), "day": (1, 1440), "week": (30, 336), "month": (30, 1440), "year": (360, 1440)}
    | {"decade": (10080, 570)},
}


def _minute(version: int, guest: Guest, figures: Json, use: Use | None) -> Json:
    """A guest that is stopped has its sizes recorded, and no use."""
    cpus = use.cpus if use and use.cpus else figures["maxcpu"]
    sizes = {"maxcpu": cpus, "maxmem": figures["maxmem"], "maxdisk": figures["maxdisk"]}
    if use is None:
        return sizes
    # A container's figure leaves the page cache out. So does the balloon driver of Windows, and Linux's does not.
    without_cache = not guest.is_vm or str(guest.config.get("ostype", "")).startswith("w")
    used = (use.memory - use.cache if without_cache else use.memory) * MIB
    stalls = {"pressurememorysome": use.pressure, "pressurememoryfull": use.pressure} if version >= 9 else {}
    return sizes | stalls | {"cpu": use.load / cpus, "mem": used if guest.reports_memory else figures["maxmem"]}


def _point(minutes: list[Json], cf: str) -> Json:
    """A value is unknown if more than half of what it stands for is."""
    columns = {key: [one[key] for one in minutes if key in one] for key in max(minutes, key=len)}
    combine = max if cf == "MAX" else fmean
    return {key: combine(values) for key, values in columns.items() if 2 * len(values) >= len(minutes)}


@route(f"GET {VM}/rrddata", tables.HISTORY, AUDIT)
@route(f"GET {CT}/rrddata", tables.HISTORY, AUDIT)
def history(call: Call) -> list[Json]:
    cluster, guest = call.cluster, call.cluster.guests.get(call.vmid)
    if guest is None or guest.history is None:
        file = f"/var/lib/rrdcached/db/{'pve2-vm' if cluster.version < 9 else 'pve-vm-9.0'}/{call.vmid}"
        raise ApiError(f"RRD error: opening '{file}': No such file or directory")
    minute = cache(partial(_minute, cluster.version, guest, guest_figures(cluster, guest)))
    return _points(call, lambda ago: minute(guest.history(ago)))


@route("GET /nodes/{node}/rrddata", tables.HISTORY, ("/nodes/{node}", "Sys.Audit"), versions=(8,))
@route("GET /nodes/{node}/rrddata", tables.NODE_HISTORY, ("/nodes/{node}", "Sys.Audit"), versions=(9,))
def node_history(call: Call) -> list[Json]:
    """The node's own use and that of the guests that were on it. A cluster that was given no history records none."""
    cluster, node = call.cluster, call.cluster.nodes[call.node]
    guests = [guest for guest in cluster.guests.values() if guest.history]
    recorded = guests or any(one.history for one in cluster.nodes.values())
    guests = [guest for guest in guests if node.name in (guest.node, *(name for _, name in guest.former_nodes))]

    def minute(ago: int) -> Json:
        own = node.history(ago) if node.history else NodeUse()
        if own is None or not recorded:
            return {}
        time = (cluster.history_minute - 1 - ago) * 60 + 30
        uses = [use for guest in guests if _node_at(guest, time) == node.name and (use := guest.history(ago))]
        figures = {
            "maxcpu": node.cpus,
            "memtotal": node.memory,
            "cpu": min(sum(use.load for use in (own, *uses)) / node.cpus, 1),
            "memused": (own.arc + sum(use.memory for use in (own, *uses))) * MIB,
        }
        stalls = {"cpusome": own.cpu_pressure}
        stalls |= dict.fromkeys(("memorysome", "memoryfull"), own.memory_pressure)
        stalls |= dict.fromkeys(("iosome", "iofull"), own.io_pressure)
        newer = {"arcsize": own.arc * MIB, **{f"pressure{key}": percent for key, percent in stalls.items()}}
        return figures | newer if cluster.version >= 9 else figures

    return _points(call, minute)


def _node_at(guest: Guest, time: float) -> str:
    return next((node for left, node in guest.former_nodes if time < left), guest.node)


def _points(call: Call, minute: Callable[[int], Json]) -> list[Json]:
    """`minute` gives the figures of so many minutes ago."""
    step, count = FRAMES[call.cluster.version][call.params["timeframe"]]
    now, points = call.cluster.history_minute, []
    end = now - now % step  # the point that is still being filled is not given
    for start in range(end - step * count, end, step):
        minutes = [minute(now - 1 - then) for then in range(start, start + step)]
        points.append({"time": (start + step) * 60, **_point(minutes, call.params.get("cf", "AVERAGE"))})
    return points


@route(f"GET {VM}/agent/file-read", {"file": tables.required(tables.TEXT)})
def read_file(call: Call) -> Json:
    """The only file that a guest has is Linux's /proc/meminfo."""
    privileges = (
        ["VM.Monitor"] if call.cluster.version < 9 else ["VM.GuestAgent.FileRead", "VM.GuestAgent.Unrestricted"]
    )
    call.need(f"/vms/{call.vmid}", *privileges)
    guest, file = call.guest(), call.params["file"]
    if {"1", "enabled=1"}.isdisjoint(str(guest.config.get("agent", 0)).split(",")):
        raise ApiError("No QEMU guest agent configured")
    if not guest.running:
        raise ApiError(f"VM {guest.vmid} is not running")
    if not guest.agent_runs:
        raise ApiError("QEMU guest agent is not running")
    if file != "/proc/meminfo" or not str(guest.config.get("ostype", "l")).startswith("l"):
        raise ApiError(f"Agent error: failed to open file '{file}' (mode: 'r'): No such file or directory")
    total = guest.memory_mib
    use = (guest.history and guest.history(0)) or Use(0, total // 2)
    mib = {"MemTotal": total, "MemFree": total - use.memory, "MemAvailable": total - use.memory + use.cache}
    content = "".join(
        f"{key + ':':<16}{max(size, 0) * 1024:>8} kB\n" for key, size in (mib | {"Cached": use.cache}).items()
    )
    return {"content": content, "bytes-read": len(content)}
