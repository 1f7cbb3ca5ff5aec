"""Works out how one guest can move. Proxmox's own precondition check leaves most of this to the client."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from ..._engine.model import Mobility, Names, Obstacle
from ..base import Json
from . import config, ha
from .config import Disk, is_on
from .listing import Guest, Listing, Node

_SNAPSHOTS_TRAVEL = ("zfspool", "btrfs")
_ON_EVERY_NODE = ("/dev/net", "/dev/net/tun", "/dev/fuse", "/dev/kmsg")


@dataclass(frozen=True)
class Cpu:
    vendor: str
    flags: Names


@dataclass(frozen=True)
class Case:
    """Everything that bears on one guest's move."""

    listing: Listing
    guest: Guest
    config: Json
    precondition: Json  # empty for a container, and for a caller who may not migrate
    replicas: Names | None  # the nodes that it is replicated to; None without a replication job
    cpus: Callable[[], Mapping[str, Cpu]]
    next_cpus: int = 0  # the sockets times cores that a pending resize gives it

    def storage(self, disk: Disk) -> Json:
        rows = self.listing.nodes[self.guest.node].storages
        return next((row for row in rows if row["storage"] == disk.storage), {})

    def is_local(self, disk: Disk) -> bool:
        return not disk.declared_shared and not is_on(self.storage(disk).get("shared"))

    @property
    def disks(self) -> list[Disk]:
        """Those in the configuration, and any that only a snapshot refers to."""
        reported = {row["volid"]: row for row in self.precondition.get("local_disks", [])}
        sizes = {volume: int(row.get("size") or 0) // config.MIB for volume, row in reported.items()}
        found = [replace(disk, size=disk.size or sizes.get(disk.volume, 0)) for disk in config.disks(self.config)]
        for volume in sorted(reported.keys() - {disk.volume for disk in found}):
            found.append(Disk("a snapshot", volume, sizes[volume], is_on(reported[volume].get("cdrom"))))
        return found

    @property
    def local_disks(self) -> list[Disk]:
        return [disk for disk in self.disks if self.is_local(disk) and not disk.cloud_init]

    @property
    def others(self) -> list[str]:
        return [name for name, node in self.listing.nodes.items() if node.online and name != self.guest.node]


def storage_demand(case: Case) -> dict[str, int]:
    demand: Counter[str] = Counter()
    for disk in case.disks:
        if disk.storage and not disk.medium:
            demand[disk.storage] += 0 if disk.declared_shared else disk.size
    return dict(demand)


def mobility(case: Case) -> Mobility:
    resource = case.listing.ha.get(case.guest.vmid, ha.Resource())
    if obstacle := next(_never(case), None):
        return Mobility("none", obstacle)
    restart = next(_only_when_stopped(case), None)
    return Mobility(
        kind="restart" if restart else "live",
        obstacle=restart,
        unreachable=dict(_unreachable(case, resource)),
        restart_only={} if restart else dict(_restart_only(case)),
        ha_tiers=resource.tiers,
        moves_with=resource.moves_with,
        replicas=case.replicas if case.replicas and all(disk.replicated for disk in case.local_disks) else frozenset(),
    )


def _never(case: Case) -> Iterator[Obstacle]:
    if case.guest.ha_state in ha.STUCK:
        yield Obstacle("ha_state", f"HA has it in state '{case.guest.ha_state}'; clear that first")
    if devices := raw_devices(case.config):
        yield Obstacle("passthrough", f"it uses a device of its node ({', '.join(devices)})")
    for disk in case.local_disks:
        if disk.storage and not case.storage(disk):
            yield Obstacle("locked", f"its storage {disk.storage} is not active on its node")
        elif disk.cdrom:
            yield Obstacle("local_media", f"it has {disk.volume} in {disk.key}, which is local; eject it first")
        elif disk.storage is None:
            yield Obstacle("local_path", f"it mounts {disk.volume} of its node ({disk.key})")
        elif disk.linked:
            yield Obstacle("linked_clone", f"{disk.key} is a linked clone on the local storage {disk.storage}")
    if _snapshots_stay(case):
        yield Obstacle("snapshots", "it has snapshots on a local storage that cannot send them; delete them first")


def raw_devices(settings: Json) -> list[str]:
    found = ["ivshmem"] if "ivshmem" in settings else []
    for prefix in ("hostpci", "usb", "serial", "parallel", "dev"):
        for key, options in config.numbered(settings, prefix).items():
            target = (options.get("") or options.get("host") or options.get("path") or "").lower()
            if "mapping" not in options and target not in ("spice", "socket", *_ON_EVERY_NODE):
                found.append(key)
    # Lines that an operator has added to a container's file by hand.
    sources = (value.split()[0] for key, value in settings.get("lxc", []) if key == "lxc.mount.entry" and value.strip())
    return found + [source for source in sources if source.startswith("/") and source not in _ON_EVERY_NODE]


def local_snippets(settings: Json, node: Node) -> list[str]:
    """Hook scripts and cloud-init files on storage that is not shared. A guest does not start without them."""
    volumes = [settings.get("hookscript"), *config.properties(settings.get("cicustom")).values()]
    return sorted(volume for volume in volumes if volume and volume.partition(":")[0] not in node.shared_storages)


def _has_local_snapshots(case: Case) -> bool:
    return "parent" in case.config and bool(case.local_disks)


def _snapshots_stay(case: Case) -> bool:
    def can_send(disk: Disk) -> bool:
        return case.storage(disk).get("type") in _SNAPSHOTS_TRAVEL or disk.volume.endswith(".qcow2")

    return _has_local_snapshots(case) and not all(map(can_send, case.local_disks))


def _only_when_stopped(case: Case) -> Iterator[Obstacle]:
    if case.guest.kind == "lxc":
        yield Obstacle("container", "a container cannot move while it runs")
    # With the raw devices ruled out, what Proxmox still lists are mapped ones and state that cannot be sent.
    bound = case.precondition.get("local_resources", [])
    if not case.precondition:
        mapped = (config.numbered(case.config, prefix) for prefix in ("hostpci", "usb", "virtiofs"))
        bound = [key for devices in mapped for key, options in devices.items() if "spice" not in options.values()]
    if bound:
        yield Obstacle("device", f"it cannot move while it runs with {', '.join(sorted(bound))}")
    if _has_local_snapshots(case) and case.replicas is None:
        yield Obstacle("snapshots", "it cannot move while it runs, having snapshots on local disks")


def _unreachable(case: Case, resource: ha.Resource) -> Iterator[tuple[str, Obstacle]]:
    wanted = max(config.cpu_count(case.config), case.next_cpus) if case.guest.kind == "qemu" else 0
    media = {disk.storage for disk in case.disks if disk.medium and disk.storage}
    for name in case.others:
        node, refusal = case.listing.nodes[name], case.precondition.get("not_allowed_nodes", {}).get(name, {})
        absent = set(refusal.get("unavailable_storages", [])) | (media - {row["storage"] for row in node.storages})
        if resource.confined_to is not None and name not in resource.confined_to:
            yield name, Obstacle("ha_restricted", f"HA confines it to {', '.join(sorted(resource.confined_to))}")
        elif wanted > node.cpus:
            yield name, Obstacle("host_cpu", f"{node.cpus} cores in all, {wanted} cores wanted")
        elif absent:
            yield name, Obstacle("no_storage", f"no {', '.join(sorted(absent))}")
        elif devices := refusal.get("unavailable-resources"):
            yield name, Obstacle("no_mapping", f"no mapping for {', '.join(sorted(devices))}")


def _restart_only(case: Case) -> Iterator[tuple[str, Obstacle]]:
    for name in case.others:
        if case.replicas is not None and case.local_disks and name not in case.replicas:
            yield name, Obstacle("replication", "a replicated VM moves live only to its replica's node")
        elif config.cpu_type(case.config) in ("host", "max") and (difference := _cpu_difference(case, name)):
            yield name, Obstacle("cpu_model", f"it uses its node's own CPU model, and {name} {difference}")


def _cpu_difference(case: Case, target: str) -> str | None:
    """Proxmox does not check this, and a guest that misses a flag stops dead."""
    here, there = case.cpus().get(case.guest.node), case.cpus().get(target)
    if here is None or there is None:
        return "cannot be compared with it"
    if here.vendor != there.vendor:
        return "has another vendor's"
    missing = sorted(here.flags - there.flags)
    return f"lacks {', '.join(missing[:4])}{' and more' if len(missing) > 4 else ''}" if missing else None
