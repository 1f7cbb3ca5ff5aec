"""Moving a guest to another node, and everything that prevents it."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lab.proxmox.errors import ApiError
from lab.proxmox.lifecycle import check_can_run
from lab.proxmox.model import Guest, Migration, Storage, properties, split_list
from lab.proxmox.tasks import Steps, Task, Wait
from lab.proxmox.volumes import Disk, disks, has_linked_clones, volume_name

if TYPE_CHECKING:
    from lab.proxmox.state import State

# More than the 50 lines that a task log returns by default, so the cause of a failure is not on the first page.
PROGRESS_LINES = 60


def parse_storage_map(text: str) -> dict[str, str]:
    """Read `a:b,c` as {"a": "b", "": "c"}. The value `1` keeps every disk on a storage of the same name."""
    return {} if text == "1" else dict(item.rpartition(":")[::2] for item in split_list(text))


def local_resources(cluster: State, guest: Guest) -> list[str]:
    """The devices that tie a VM to its node. Some mapped ones are listed although they can move."""
    mapped = cluster.mapped_devices(guest)

    def is_listed(key: str, value: str) -> bool:
        if key.startswith("hostpci") and key in mapped:
            return guest.running and not mapped[key].live
        if key.startswith("usb"):
            return properties(value, "host").get("host", "").lower() != "spice"
        return value != "socket"

    devices = (key for key in guest.config if re.fullmatch(r"(usb|hostpci|serial|parallel|virtiofs)\d+|ivshmem", key))
    return sorted(key for key in devices if is_listed(key, guest.config[key]))


def local_disks(cluster: State, guest: Guest) -> list[Disk]:
    def is_local(disk: Disk) -> bool:
        if disk.storage:
            return not cluster.storage(disk.storage).shared
        return disk.volid != "none" and not disk.marked_shared

    return [disk for disk in disks(guest) if is_local(disk)]


def clipboard_blocks(cluster: State, guest: Guest) -> bool:
    if not guest.running or properties(guest.config.get("vga", "")).get("clipboard") != "vnc":
        return False
    pinned = re.search(r"-(\d+)\.(\d+)", str(guest.config.get("machine", "")))
    return cluster.version < 9 or (pinned is not None and (int(pinned[1]), int(pinned[2])) < (10, 1))


@dataclass
class Move:
    cluster: State
    kind: str
    target: str
    online: bool = False
    restart: bool = False
    with_local_disks: bool = False
    # Only root may force a move, and HA always does.
    force: bool = False
    storage_map: dict[str, str] = field(default_factory=dict)

    def check_request(self, guest: Guest) -> None:
        """What is refused at once, before there is a task."""
        if not guest.is_vm:
            if guest.running and not (self.online or self.restart):
                raise ApiError("can't migrate running container without --online or --restart")
            return
        guest.check_unlocked()
        if guest.running and not self.online:
            raise ApiError("can't migrate running VM without --online")
        replicas = self.cluster.replication.get(guest.vmid)
        if guest.running and replicas and self.target not in replicas and not self.force:
            raise ApiError(
                f"Cannot live-migrate replicated VM to node '{self.target}' - not a replication target. "
                "Use 'force' to override."
            )
        if not self.storage_map:
            self._check_storages(guest)

    def run(self, task: Task) -> Steps:
        guest = self.cluster.load(task.node, self.kind, task.vmid)
        record = Migration(guest.vmid, guest.node, self.target, guest.is_vm and guest.running, time.monotonic())
        self.cluster.migrations.append(record)
        task.log.append(f"starting migration of {guest.label} {guest.vmid} to node '{self.target}'")
        task.log.extend(f"migration active, step {step + 1} of {PROGRESS_LINES}" for step in range(PROGRESS_LINES))
        was_running = guest.running
        try:
            self._check(guest)
            yield from self._transfer(guest)
        except ApiError as error:
            task.log.extend([f"ERROR: {error.text}", f"ERROR: migration aborted (duration 00:00:01): {error.text}"])
            raise ApiError("migration aborted") from error
        finally:
            record.ended, record.ok = time.monotonic(), False
        if was_running and not guest.is_vm:
            self._restart(guest, task)
        record.ok = True
        task.log.append("migration finished successfully (duration 00:00:01)")

    def _transfer(self, guest: Guest) -> Steps:
        copied = [disk for disk in local_disks(self.cluster, guest) if disk.is_owned]
        was_running = guest.running
        if was_running and guest.is_vm:
            check_can_run(self.cluster, guest, self.cluster.nodes[self.target])
        with self.cluster.space.reserve(self.target, [(self._destination(disk), disk.size) for disk in copied]):
            guest.config["lock"] = "migrate"
            self.cluster.in_flight[guest] = (self.target, guest.memory_mib if was_running else 0)
            if not guest.is_vm:
                guest.power_off()
            try:
                yield Wait.WORK
                self._check_arrival(guest)
            except ApiError:
                # A container that was stopped for the move is started again where it was.
                guest.running = was_running
                raise
            finally:
                guest.config.pop("lock", None)
                del self.cluster.in_flight[guest]
        for disk in copied:
            guest.config[disk.key] = guest.config[disk.key].replace(disk.volid, self._new_volid(guest, disk))
        self.cluster.rehome(guest, self.target)

    def _restart(self, guest: Guest, task: Task) -> None:
        try:
            check_can_run(self.cluster, guest, self.cluster.nodes[self.target])
        except ApiError as error:
            task.log.append(f"ERROR: {error.text}")
            raise ApiError("migration problems") from error
        guest.running = True

    def _check(self, guest: Guest) -> None:
        guest.check_unlocked()
        self.check_request(guest)
        self._check_storages(guest)
        if guest.is_vm:
            self._check_devices(guest)
        elif guest.running and self.online:
            raise ApiError("lxc live migration is currently not implemented")
        if not self.cluster.nodes[self.target].online:
            raise ApiError("Can't connect to destination address using public key")
        for disk in local_disks(self.cluster, guest):
            if not guest.is_vm and not disk.storage:
                kind = "device" if disk.volid.startswith("/dev/") else "bind"
                raise ApiError(f"cannot migrate local {kind} mount point '{disk.key}'")
            if obstacle := self._volume_obstacle(guest, disk) or self._history_obstacle(guest, disk):
                raise ApiError(f"can't migrate local disk '{disk.volid}': {obstacle}")

    def _check_storages(self, guest: Guest) -> None:
        content = "images" if guest.is_vm else "rootdir"
        for disk in disks(guest):
            if disk.storage and not self._destination(disk).holds(content) and disk.is_owned:
                name = self._destination(disk).name
                raise ApiError(f"{disk.volid}: content type '{content}' is not available on storage '{name}'")

    def _check_devices(self, guest: Guest) -> None:
        mapped = self.cluster.mapped_devices(guest)
        raw = [key for key in local_resources(self.cluster, guest) if key not in mapped]
        if raw and (guest.running or not self.force):
            raise ApiError(f"can't migrate VM which uses local devices: {', '.join(raw)}")
        if missing := [key for key, mapping in mapped.items() if self.target not in mapping.nodes]:
            raise ApiError(f"can't migrate to '{self.target}': missing mapped devices {', '.join(missing)}")
        if guest.running and (fixed := [key for key, mapping in mapped.items() if not mapping.live]):
            raise ApiError(f"can't live migrate running VM which uses following mapped devices: {', '.join(fixed)}")
        if clipboard_blocks(self.cluster, guest):
            raise ApiError("VMs with 'clipboard' set to 'vnc' are not live migratable!")

    def _volume_obstacle(self, guest: Guest, disk: Disk) -> str | None:
        if not disk.storage:
            return "can't migrate local cdrom drive" if disk.volid == "cdrom" else "local file/device"
        if not disk.is_owned:
            return "local cdrom image"
        attached = not disk.is_cloudinit and not disk.key.startswith(("unused", "tpmstate"))
        if guest.is_vm and guest.running and attached and not self.with_local_disks:
            return "can't live migrate attached local disks without with-local-disks option"
        return None

    def _history_obstacle(self, guest: Guest, disk: Disk) -> str | None:
        if disk.base:
            return f"it's a clone of '{disk.base.partition(':')[2]}'"
        if has_linked_clones(self.cluster, guest, disk):
            return "referenced by linked clone(s)"
        if "parent" not in guest.config or disk.is_cloudinit:
            return None
        if guest.is_vm and guest.running and self.target not in self.cluster.replication.get(guest.vmid, []):
            return "online storage migration not possible if non-replicated snapshot exists"
        portable = self.cluster.storage(str(disk.storage)).kind == "zfspool" or disk.volid.endswith(".qcow2")
        return None if portable else "non-migratable snapshot exists"

    def _check_arrival(self, guest: Guest) -> None:
        """What goes wrong only at the end, when the target takes over."""
        source, target = self.cluster.nodes[guest.node], self.cluster.nodes[self.target]
        if not target.online:
            raise ApiError(f"ssh: connect to host {target.address} port 22: No route to host")
        model = properties(guest.config.get("cpu", ""), "cputype").get("cputype")
        if not guest.running or model not in {"host", "max"}:
            return
        if source.cpu_vendor != target.cpu_vendor:
            raise ApiError("kvm: failed to set MSR: the target's CPU is from another vendor")
        if missing := sorted(set(source.cpu_flags.split()) - set(target.cpu_flags.split())):
            raise ApiError(f"kvm: host doesn't support requested feature: {', '.join(missing)}")

    def _destination(self, disk: Disk) -> Storage:
        home = self.cluster.storage(str(disk.storage))
        name = home.name if home.shared else self.storage_map.get(home.name, self.storage_map.get("", home.name))
        return self.cluster.storage(name, self.target)

    def _new_volid(self, guest: Guest, disk: Disk) -> str:
        storage = self._destination(disk)
        suffix = re.search(r"cloudinit|disk-\d+", disk.volid)
        if storage.name == disk.storage or suffix is None:
            return f"{storage.name}:{disk.volid.partition(':')[2]}"
        return f"{storage.name}:{volume_name(storage, guest.vmid, suffix[0])}"
